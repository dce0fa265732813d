package quorum

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

func TestOnlyMembersThatStayAreCounted(t *testing.T) {
	members := []driver.Peer{
		{Name: "well"}, {Name: "gone"}, {Name: "new", Phase: phase.Joining}, {Name: "leaving", Phase: phase.Removing},
	}
	view := driver.View{Reports: map[string]driver.Report{"well": {Healthy: true}}}
	List(&view, members, sets.New("well", "gone"))
	want := []driver.ListEntry{{Name: "well", Voter: true}, {Name: "gone", Voter: true, Down: true}, {Name: "new"}}
	if !slices.Equal(view.List, want) || *view.Spare != 1 || Of(members, 1) || !Of(members, 2) {
		t.Errorf("the view is %+v", view)
	}
}
