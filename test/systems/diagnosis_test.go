//go:build e2e

package systems

import (
	"encoding/json"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/test/framework"
)

// diagnosis is the plugin's output, as a script reads it.
type diagnosis struct {
	Finding string
	Members []struct {
		Name, Data string
		Position   *driver.Position
	}
	Backups []struct{ File string }
	WayBack []struct{ Command string }
}

func (r *run) awaitDiagnosis(what string, wanted func(diagnosis) bool) {
	r.T.Helper()
	r.Eventually("the diagnosis shows "+what, func() error {
		var d diagnosis
		text := r.Plugin("", "diagnose", r.name, "-o", "json")
		r.Must(json.Unmarshal([]byte(text), &d))
		return framework.Unless(wanted(d), "it is %s", text)
	})
	r.T.Log("\n" + r.Plugin("", "diagnose", r.name))
}

// diagnoseWhole expects each member to have data, and to know a leader.
func (r *run) diagnoseWhole() {
	r.Eventually("a write", func() error { return r.writeAnywhere("diagnosed") })
	r.awaitDiagnosis("a whole system", func(d diagnosis) bool {
		for _, m := range d.Members {
			told := m.Data == "Kept" && m.Position.KnowsLeader && m.Position.Cluster == d.Members[0].Position.Cluster
			if told == r.noPosition {
				return false
			}
		}
		return len(d.Members) == r.size()
	})
}

func (r *run) writeAnywhere(key string) (err error) {
	for _, host := range r.hosts(r.size()) {
		if err = r.store.Write(r.T.Context(), host, key); err == nil {
			break
		}
	}
	return err
}
