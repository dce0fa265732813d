package reconcile

import (
	"context"
	"time"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/reconcile/preflight"
)

const (
	// verdictLife is short because nothing watches what a verdict rests on.
	verdictLife = 5 * time.Second
	// dryRunLife is a pod's default grace period, which may pass between any dry run and the real one.
	dryRunLife = 30 * time.Second
)

// passedDryRun is the last dry run that passed.
type passedDryRun struct {
	revision string
	until    time.Time
}

// CommonFacts has what comes from the cluster as a whole, and from earlier syncs.
func (s *Sync) CommonFacts() member.Facts {
	return member.Facts{
		Set:           s.Set,
		Now:           s.Clock.Now(),
		Nodes:         s.Cluster.AllNodes(),
		ClusterDomain: s.ClusterDomain,
		Crowded:       s.turns.crowded(s.Key),
		Progress:      s.Memory.progress,
		Restarting:    s.Memory.restarting,
		Verdicts:      s.Memory.verdicts,
		Refusals:      s.Memory.refusals,
		Hosts:         s.Memory.hosts,
		Availability:  s.Memory.availability,
		Requests:      s.inquiries.requests(s.Key),
	}
}

// Decide plans from the facts and the driver's view, and answers the plan's trials.
func (s *Sync) Decide(ctx context.Context, facts member.Facts, generation int64) (*plan.Plan, error) {
	known := s.gatherDependencies(&facts)
	observed := s.observe(&facts, generation)
	if !known || !observed {
		return nil, ErrUnobserved
	}
	if s.Memory.planned != s.Set.Generation || s.Memory.Desired.Rejection != nil {
		s.Memory.planner = plan.Planner{}
		s.Memory.planned = s.Set.Generation
	}
	p := s.plan(facts)
	for len(p.Trials) > 0 {
		s.judge(ctx, p)
		facts.Verdicts = s.Memory.verdicts
		p = s.plan(facts)
	}
	// Comparisons hold whole templates, so only a set that is about to need them again keeps them.
	if len(p.Pending) == 0 || p.AwaitsTurn || s.Memory.Desired.Rejection != nil {
		s.Memory.planner = plan.Planner{}
	}
	if p.Wait == nil {
		s.Memory.refusals = nil
	}
	if p.Wait == nil && !p.ReliesOnVerdicts {
		s.Memory.verdicts = nil
	}
	return p, nil
}

func (s *Sync) plan(facts member.Facts) *plan.Plan {
	s.Metrics.Plans.Add(1)
	return s.Memory.planner.For(facts)
}

// judge answers a plan's trials.
func (s *Sync) judge(ctx context.Context, p *plan.Plan) {
	if s.Memory.verdicts == nil {
		s.Memory.verdicts = map[member.Attempt]member.Verdict{}
	}
	var failed *member.Wait
	earlier := s.Memory.passedDryRun
	for _, trial := range p.Trials {
		// A dry run from an earlier plan is reused only if a healthy member runs the revision. None is
		// reused under placement.domains, which may give each member other resources and selectors.
		last := s.Memory.passedDryRun
		recent := last.revision == trial.Revision && last.until.After(p.Now)
		trial.Admitted = recent && (trial.Proven || last != earlier) && len(p.Set.Spec.Placement.Domains) == 0
		objection, inconclusive := preflight.Check(ctx, s.Kube, trial)
		if objection == nil && !trial.Admitted {
			s.Memory.passedDryRun = passedDryRun{trial.Revision, p.Now.Add(dryRunLife)}
		}
		if inconclusive {
			failed = objection
		}
		s.Memory.verdicts[trial.Attempt] = member.Verdict{
			Objection:     objection,
			Until:         p.Now.Add(verdictLife),
			RoomUnchecked: trial.Nodes == nil,
		}
	}
	// Members that are down have to take an update together. One that went ahead
	// could not become healthy alone, and would keep the update from the rest.
	for _, trial := range p.Trials {
		if verdict := s.Memory.verdicts[trial.Attempt]; failed != nil && verdict.Objection == nil {
			s.Memory.verdicts[trial.Attempt] = member.Verdict{Objection: failed, Until: verdict.Until}
		}
	}
}
