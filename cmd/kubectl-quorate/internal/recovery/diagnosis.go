package recovery

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/shell"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// Diagnosis is what is left of a system, and the way back.
type Diagnosis struct {
	// Finding is the worst fact, in a sentence or two.
	Finding string `json:"finding"`
	// Majority is how many of the voters make a quorum.
	Majority int      `json:"majority"`
	Members  []Member `json:"members"`
	Backups  []Backup `json:"backups,omitempty"`
	// Unfinished is the command that goes on with a procedure which was cut off, or is empty.
	Unfinished string `json:"unfinished,omitempty"`
	// WayBack has Quorate's commands, and MakersSteps the system's own procedure. Both are empty while there is a leader.
	WayBack     []shell.Advice `json:"wayBack,omitempty"`
	MakersSteps []string       `json:"makersSteps,omitempty"`
}

// Data is what is known of a member's data.
type Data string

// A member that cannot be asked is Empty only if its claims show that.
const (
	Kept    Data = "Kept"
	Empty   Data = "Empty"
	Unknown Data = "Unknown"
)

// Member is one member in a diagnosis.
type Member struct {
	Name string `json:"name"`
	Node string `json:"node,omitempty"`
	Data Data   `json:"data"`
	// Position is nil for a member that could not be asked, and NotAsked then says why.
	Position *driver.Position `json:"position,omitempty"`
	NotAsked string           `json:"notAsked,omitempty"`
	// MayRun is set for such a member unless its server is known not to be running.
	MayRun bool `json:"mayRun,omitempty"`
}

func (d *Diagnosis) where(keep func(Member) bool) []Member {
	return slices.DeleteFunc(slices.Clone(d.Members), func(m Member) bool { return !keep(m) })
}

func (d *Diagnosis) with(data Data) []Member {
	return d.where(func(m Member) bool { return m.Data == data })
}

func (d *Diagnosis) knowingLeader() []Member {
	return d.where(func(m Member) bool { return m.Position != nil && m.Position.KnowsLeader })
}

func namesOf(members []Member) string {
	var names []string
	for _, m := range members {
		names = append(names, m.Name)
	}
	return member.List(names)
}

// twoClusters names two members whose data belongs to different clusters, or returns nil.
func (d *Diagnosis) twoClusters() error {
	named := d.where(func(m Member) bool { return m.Data == Kept && m.Position.Cluster != "" })
	for _, m := range named {
		if first := named[0]; m.Position.Cluster != first.Position.Cluster {
			return fmt.Errorf("%s has the cluster ID %s and %s has %s, so their data cannot be compared; "+
				"find out which is yours, and stop the other", first.Name, first.Position.Cluster, m.Name, m.Position.Cluster)
		}
	}
	return nil
}

// highestRevision is zero for a system that has none.
func (d *Diagnosis) highestRevision() (highest int64) {
	for _, m := range d.with(Kept) {
		highest = max(highest, m.Position.Revision)
	}
	return highest
}

// mayStillRun refuses while some member could be serving clients unseen.
func (d *Diagnosis) mayStillRun() error {
	for _, m := range d.Members {
		if m.MayRun {
			return fmt.Errorf("%s may still be running, and could go on as a second cluster: %s", m.Name, m.NotAsked)
		}
	}
	return nil
}

// Survivor is the member to recover from: the one that the user has named, or else the most advanced.
// It refuses where forcing is not safe.
func (d *Diagnosis) Survivor(named string) (string, error) {
	if knowing := d.knowingLeader(); len(knowing) > 0 {
		return "", fmt.Errorf("there is a leader, which is known to %s; forcing would make a second cluster",
			namesOf(knowing))
	}
	if err := errors.Join(d.mayStillRun(), d.twoClusters()); err != nil {
		return "", err
	}
	kept := d.with(Kept)
	unknown := d.with(Unknown)
	if len(kept) >= d.Majority {
		return "", fmt.Errorf("%s have their data, and are a majority, so nothing has to be forced; "+
			"find out what keeps them from each other, or from serving", namesOf(kept))
	}
	if err := d.checkNamed(named); err != nil {
		return "", err
	}
	if len(kept) == 0 {
		return "", errors.New("no member that can be asked has any data; bring one back that has, or restore a backup")
	}
	best, err := mostAdvanced(kept)
	switch {
	case err != nil:
		return "", err
	case named == "" && len(unknown) > 0:
		return "", fmt.Errorf("%s cannot be asked, and may have later writes than %s; start what has data, or give it up with --from %[2]s",
			namesOf(unknown), best[0].Name)
	case named == "":
		return best[0].Name, nil
	case !slices.ContainsFunc(best, func(m Member) bool { return m.Name == named }):
		return "", fmt.Errorf("%s is behind %s; recover from that one", named, best[0].Name)
	}
	return named, nil
}

func (d *Diagnosis) checkNamed(name string) error {
	i := slices.IndexFunc(d.Members, func(m Member) bool { return m.Name == name })
	switch {
	case name == "":
		return nil
	case i < 0:
		return fmt.Errorf("%s is not among the members, which are %s", name, namesOf(d.Members))
	case d.Members[i].Data == Empty:
		return fmt.Errorf("%s is empty, and to recover from it would throw all data away", name)
	case d.Members[i].Data == Unknown:
		return fmt.Errorf("nothing is known of the data of %s: %s", name, d.Members[i].NotAsked)
	}
	return nil
}

// mostAdvanced lists those of one or more members that no other is ahead of.
func mostAdvanced(kept []Member) ([]Member, error) {
	if len(kept) == 1 {
		return kept, nil
	}
	if i := slices.IndexFunc(kept, func(m Member) bool { return m.Position.Index == nil }); i >= 0 {
		return nil, fmt.Errorf("%s does not tell its position, as when it is sealed, so the most advanced of %s is not known",
			kept[i].Name, namesOf(kept))
	}
	best := slices.MaxFunc(kept, func(a, b Member) int { return a.Position.Compare(b.Position) })
	return slices.DeleteFunc(slices.Clone(kept), func(m Member) bool { return m.Position.Compare(best.Position) < 0 }), nil
}

// finding puts the worst fact first.
func (d *Diagnosis) finding() string {
	kept := d.with(Kept)
	empty := d.with(Empty)
	unknown := d.with(Unknown)
	var facts []string
	knowing := d.knowingLeader()
	switch {
	case len(knowing) > 0:
		facts = append(facts, "A leader or a quorum is known to "+namesOf(knowing)+".")
	case len(d.where(func(m Member) bool { return m.Position != nil })) > 0:
		facts = append(facts, "No member knows a leader.")
	default:
		facts = append(facts, "No member has told its position.")
	}
	if err := d.twoClusters(); err != nil {
		facts = append(facts, err.Error()+".")
	}
	if len(kept) == 1 && len(unknown) == 0 && len(empty) > 0 {
		facts = append(facts, kept[0].Name+" has the only copy of the data.")
	}
	if len(empty) > 0 {
		facts = append(facts, "There is no data on "+namesOf(empty)+".")
	}
	if len(unknown) > 0 {
		facts = append(facts, "Nothing is known of the data on "+namesOf(unknown)+".")
	}
	return strings.Join(facts, " ")
}
