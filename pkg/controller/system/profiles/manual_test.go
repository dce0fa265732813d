package profiles

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"quorate.dev/quorate/pkg/controller/system"
)

var whenEmpty = map[system.Data]string{
	system.DataUnknown: "is unknown", system.DataNone: "has no data",
	system.DataCopied: "copies the data back", system.DataNotCopied: "needs repair",
}

// cells is a row of the manual's table, but for the names of the profiles that share it.
func cells(p system.Profile) string {
	driver, voters := "none", "no"
	if p.Driver.HasDriver() {
		driver = "`" + p.Driver.Driver().Name + "`"
	}
	if p.Votes {
		voters = "yes"
	}
	return fmt.Sprintf("%s | %s | %s | %s | %s | %s",
		driver, p.Policy, p.WhenNoneSpare, p.Hosts, voters, whenEmpty[p.Data])
}

func TestManualShowsTheProfiles(t *testing.T) {
	rows := []string{cells(Of(""))}
	names := map[string][]string{rows[0]: {"no profile"}}
	for _, name := range Names() {
		row := cells(Of(name))
		if names[row] == nil {
			rows = append(rows, row)
		}
		names[row] = append(names[row], "`"+name+"`")
	}
	want := "| Profile | Driver by default | `policy` | `whenNoneSpare` | `hosts` | Keeps a list of voters | A member that starts empty |\n" +
		"|---|---|---|---|---|---|---|\n"
	for _, row := range rows {
		want += "| " + strings.Join(names[row], ", ") + " | " + row + " |\n"
	}
	page, err := os.ReadFile("../../../../docs/systems.md")
	if err != nil || !strings.Contains(string(page), "\n\n"+want+"\n") {
		t.Errorf("docs/systems.md (%v) should have:\n%s", err, want)
	}
}
