package simulation

import "fmt"

// Rule is one of Quorate's guarantees.
type Rule string

// The oracle checks each of these.
const (
	OneBudget   Rule = "one budget"
	NotForced   Rule = "no pod is force-deleted"
	NotDown     Rule = "unknown or unready is not down"
	StillVotes  Rule = "unlisted is not gone"
	OneFirst    Rule = "anything new reaches one member first"
	Needed      Rule = "no needless restart"
	CanComeBack Rule = "never take down what cannot come back"
	KeepsData   Rule = "data outlives mistakes"
	NeverWorse  Rule = "never worse than a plain StatefulSet"
	Heeds       Rule = "a pause and a hold are heeded"
	LeaderLast  Rule = "a leader hands off first"
	Steps       Rule = "a driver's steps are made, and followed up"
	HandsOff    Rule = "a guard changes only what is its own to change"
	InTurn      Rule = "a window, an order and a canary are heeded"
	Follows     Rule = "members follow their configuration, domains and storage"
	Resumes     Rule = "crash anywhere"
	Repairs     Rule = "a repair depends on no other write"
	LetsGo      Rule = "a member that does not serve can leave its node"
	Holds       Rule = "a StatefulSet stays held"
	Releases    Rule = "it always lets go"
	Drains      Rule = "a healthy set can be drained"
	Honest      Rule = "status claims no protection that is not there"
	Quiet       Rule = "no needless call"
	Explained   Rule = "never silently stuck"
	Settles     Rule = "settles once the faults stop"
)

func (w *world) violate(rule Rule, format string, args ...any) {
	if w.Violation == "" && !w.plain && (w.rules == nil || w.rules.MatchString(string(rule))) {
		w.Rule = rule
		w.Violation = fmt.Sprintf("%s: %s", rule, fmt.Sprintf(format, args...))
	}
}
