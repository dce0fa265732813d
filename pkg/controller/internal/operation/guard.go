package operation

import (
	"quorate.dev/quorate/pkg/controller/internal/gate"
	"quorate.dev/quorate/pkg/controller/internal/state"
)

// Guarding are the operations of a guard, the most urgent first. Creating pods,
// and adding and removing members, is left to its StatefulSets.
var Guarding = []Operation{Force, RestartDown, Restart, UpdateQuietly, FinishInPlace, ClearCordoned, FollowUp, AwaitStatefulSets}

// AwaitStatefulSets reports what Kubernetes has yet to do.
func AwaitStatefulSets(s *state.State) Work { return waiting(gate.AwaitStatefulSets(s.Snapshot)) }
