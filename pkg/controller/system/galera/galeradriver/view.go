package galeradriver

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/mysql/quorum"
)

type answer = driver.Answer[status]

func viewOf(members []driver.Peer, answers []*answer) driver.View {
	view := driver.View{Reports: map[string]driver.Report{}, Traits: driver.Traits{NoHandOff: true, LeavesOnStop: true}}
	refused := 0
	for _, said := range answers {
		view.Reports[said.Name] = report(said)
		if view.Reports[said.Name].Refused {
			refused++
		}
	}
	inside := slices.DeleteFunc(slices.Clone(answers), func(said *answer) bool { return !said.Value.primary })
	if len(inside) == 0 {
		if refused == 0 {
			view.Hold = "no member is in a primary component"
		}
		return view
	}
	// Each side of a split may have writes that the other lacks, and a restart
	// would throw those away. So no member counts as down during a split.
	view.Hold = split(inside)
	if view.Hold != "" {
		if quorum.Of(members, largest(inside)) {
			quorum.List(&view, members, nil)
		}
		return view
	}

	size := inside[0].Value.component.size
	if size < len(inside)+refused {
		// A member that refuses the driver is judged by its pod, which may well be Ready.
		view.Hold = fmt.Sprintf("the primary component has %d servers, so it lacks a member that does not let the driver in", size)
	}
	if quorum.Of(members, size) {
		quorum.List(&view, members, absent(members, inside))
	}
	return view
}

func report(said *answer) driver.Report {
	own := said.Value
	switch {
	case said.Err != nil:
		return driver.Silent(said.Err)
	case !own.primary:
		return driver.Report{Message: "it is not in the primary component"}
	case own.state == stateDonor:
		return driver.Report{Message: "it is a donor, or desynced", Critical: "a joiner or a backup may be copying its data"}
	case own.state == stateJoined:
		return driver.Report{Message: "it is catching up"}
	case own.state != stateSynced:
		return driver.Report{Message: "it is joining"}
	case !own.ready:
		return driver.Report{Message: "it takes no queries"}
	}
	return driver.Report{Healthy: true}
}

// split is the hold for members that are in different primary components. It is "" if all are in the same one.
func split(inside []*answer) string {
	first := inside[0]
	for _, other := range inside[1:] {
		if other.Value.component.history != first.Value.component.history {
			return first.Name + " and " + other.Name + " are in two clusters, with different values of wsrep_cluster_state_uuid"
		}
		if other.Value.component != first.Value.component {
			return first.Name + " and " + other.Name + " do not see the same primary component"
		}
	}
	// Members that were each bootstrapped with their data may have components that look the same.
	places := map[string]string{}
	for _, said := range inside {
		if other, taken := places[said.Value.index]; taken {
			return other + " and " + said.Name + " are in two clusters, since they have the same wsrep_local_index"
		}
		places[said.Value.index] = said.Name
	}
	return ""
}

// largest counts the members of the primary component that has the most.
func largest(inside []*answer) (most int) {
	counts := map[component]int{}
	for _, said := range inside {
		own := said.Value.component
		counts[own]++
		most = max(most, min(counts[own], own.size))
	}
	return most
}

// absent names the members that the primary component is without. That is known only if every server
// in it has answered: one that receives a copy of the data is counted in it, and answers nobody.
func absent(members []driver.Peer, inside []*answer) sets.Set[string] {
	names := sets.New[string]()
	if len(inside) < inside[0].Value.component.size {
		return names
	}
	for _, peer := range members {
		names.Insert(peer.Name)
	}
	for _, said := range inside {
		names.Delete(said.Name)
	}
	return names
}
