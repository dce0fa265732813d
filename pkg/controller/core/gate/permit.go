package gate

import (
	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// Permit is a proposal that has passed the gate. Only this package can fill one in, and the zero value permits nothing.
type Permit struct {
	proposal operation.Proposal
	evicts   bool
	pod      *corev1.Pod
	claims   []*corev1.PersistentVolumeClaim
	call     *driver.Call
}

// Proposal is what is permitted.
func (p Permit) Proposal() operation.Proposal { return p.proposal }

// Act is what is done.
func (p Permit) Act() operation.Act { return p.proposal.Act }

// Member is whom it is done to, as the gate saw it.
func (p Permit) Member() *member.Member { return p.proposal.Member }

// Why completes the sentence "Evicted etcd-0 ...".
func (p Permit) Why() string { return p.proposal.Why }

// Pod is the version of a pod that may be taken away, or nil.
func (p Permit) Pod() *corev1.Pod {
	if !p.Act().TakesPod() {
		return nil
	}
	return p.pod
}

// Evicts reports whether the pod has to go through the Eviction API.
func (p Permit) Evicts() bool { return p.evicts }

// RestartsContainersOf reports whether this version of a pod may get new images.
func (p Permit) RestartsContainersOf(pod *corev1.Pod) bool {
	return p.Act() == operation.RestartContainer && p.pod == pod
}

// Claims are those that may be deleted.
func (p Permit) Claims() []*corev1.PersistentVolumeClaim { return p.claims }

// Call is what the driver may be asked, or nil.
func (p Permit) Call() *driver.Call { return p.call }

func (g *gate) permit(p operation.Proposal) Permit {
	m := p.Member
	permit := Permit{proposal: p, evicts: g.evicts(p)}
	if m.Live() {
		permit.pod = m.Pod
	}
	if p.Verb() != "" {
		permit.call = new(g.callFor(p))
	}
	for _, claim := range m.Claims {
		if p.Act == operation.DeleteData && claim.DeletionTimestamp == nil {
			permit.claims = append(permit.claims, claim)
		}
	}
	return permit
}
