package plan

import (
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/render"
)

// planTasks suspends tasks while members are being disturbed. A set that only
// waits for its user, with every member healthy, still gets its backups.
func (p *planner) planTasks() {
	if len(p.Set.Spec.Tasks) == 0 {
		return
	}
	working := p.Wait != nil && !p.Wait.Stalled && p.Wait.Reason != v1alpha1.ReasonPaused && p.Wait.Reason != v1alpha1.ReasonClaimGrowing
	peers := p.Peers()
	suspended := working || p.Degraded != nil || len(peers) == 0 || len(p.Where((*member.Member).Unhealthy)) > 0
	if len(peers) == 0 {
		peers = []member.Peer{{}}
	}
	for i := range p.Set.Spec.Tasks {
		p.Tasks = append(p.Tasks, render.CronJob(p.Set, &p.Set.Spec.Tasks[i], peers, suspended))
	}
}
