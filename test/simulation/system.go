package simulation

import (
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/controller/member"
)

// system is a replicated store in the manner of etcd. Only a set with a driver has one.
type system struct {
	seats  []*seat
	leader string
	// data holds, by volume, the seat whose data is on it.
	data   map[string]int
	lastID int
	// blind is set while the driver reaches nobody.
	blind bool
}

type seat struct {
	name           string
	id             int
	voter, started bool
}

func (w *world) driven() bool { return w.set().Spec.Membership.Etcd != nil }

func (w *world) seatOf(member string) *seat {
	if i := slices.IndexFunc(w.seats, func(s *seat) bool { return s.name == member }); i >= 0 {
		return w.seats[i]
	}
	return nil
}

func (w *world) addSeat(member string, voter bool) {
	w.lastID++
	w.seats = append(w.seats, &seat{name: member, id: w.lastID, voter: voter})
}

func founds(pod *corev1.Pod) bool { return variable(&pod.Spec, "QUORATE_BOOTSTRAP") == "found" }

// admits reports whether a pod's process would get past its start.
func (w *world) admits(pod *corev1.Pod) bool {
	if !w.driven() {
		return true
	}
	seat := w.seatOf(pod.Name)
	if id := w.data[w.claimOf(pod.Name).Spec.VolumeName]; id != 0 {
		return seat != nil && seat.id == id
	}
	return founds(pod) || (seat != nil && !seat.started)
}

func (w *world) enrol(pod *corev1.Pod) {
	volume := w.claimOf(pod.Name).Spec.VolumeName
	if !w.driven() || w.data[volume] != 0 {
		return
	}
	if w.lastID == 0 {
		for host := range strings.SplitSeq(variable(&pod.Spec, "QUORATE_PEERS"), ",") {
			founder, _, _ := strings.Cut(host, ".")
			w.addSeat(founder, true)
		}
	}
	if seat := w.seatOf(pod.Name); seat != nil && !seat.started {
		seat.started, w.data[volume] = true, seat.id
	} else if !w.left(pod.Name) {
		w.violate(Resumes, "%s founds a second cluster", pod.Name)
	}
}

func (w *world) hasQuorum() bool {
	voters := w.voters()
	return 2*len(slices.DeleteFunc(slices.Clone(voters), func(v string) bool { return w.processOf(v).stage < warm })) > len(voters)
}

// raft lets members catch up, and elects a leader.
func (w *world) raft() []move {
	if !w.driven() || !w.hasQuorum() {
		return nil
	}
	var moves []move
	leaderless := w.processOf(w.leader).stage < caughtUp || w.seatOf(w.leader) == nil
	for _, seat := range w.seats {
		switch p := w.processOf(seat.name); {
		case p.stage == warm:
			moves = append(moves, func() { p.stage = caughtUp; w.note("caught up", seat.name) })
		case p.stage == caughtUp && seat.voter && leaderless:
			moves = append(moves, func() { w.leader = seat.name })
		}
	}
	return moves
}

// carryOut is a driver's call arriving. The controller had seen the pods up to a version.
func (w *world) carryOut(call member.Call, seen int) error {
	about, via := w.seatOf(call.About.Name), w.pods.items[call.Via.Name]
	if w.blind || !w.hasQuorum() || via == nil || via.UID != call.Via.UID || w.processOf(via.Name).stage < caughtUp {
		return errors.New("no answer")
	}
	able := about != nil && w.processOf(about.name).stage == caughtUp
	switch {
	case call.Verb == member.Leave && about != nil:
		w.checkLeave(about, seen)
		w.seats = slices.DeleteFunc(w.seats, func(s *seat) bool { return s == about })
		w.processOf(about.name).halt()
	case call.Verb == member.Leave:
	case call.Verb == member.Join && about == nil:
		w.addSeat(call.About.Name, false)
		if !w.calm && w.chance(20) {
			w.askReplacement() // A join is too brief to meet one by chance.
		}
	case !able:
		return errors.New("it has not caught up")
	case call.Verb == member.Join:
		about.voter = true
	case about.voter:
		w.leader = about.name
	}
	w.note(string(call.Verb), call.About.Name)
	return nil
}
