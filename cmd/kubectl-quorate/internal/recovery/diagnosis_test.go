package recovery

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/test/given"
)

func at(term, index int64) Member {
	return Member{Data: Kept, Position: &driver.Position{Cluster: "ours", Term: term, Index: &index}}
}

func TestSurvivor(t *testing.T) {
	var (
		empty      = Member{Data: Empty, Position: &driver.Position{Empty: true}}
		emptyLed   = Member{Data: Empty, Position: &driver.Position{Empty: true, KnowsLeader: true}}
		led        = Member{Data: Kept, Position: &driver.Position{KnowsLeader: true}}
		sealed     = Member{Data: Kept, Position: &driver.Position{}}
		foreign    = Member{Data: Kept, Position: &driver.Position{Cluster: "theirs", Index: new(int64(99))}}
		stopped    = Member{Data: Unknown, NotAsked: "it is not running"}
		outOfTouch = Member{Data: Unknown, NotAsked: "node b1 is out of touch", MayRun: true}
	)
	for name, c := range map[string]struct {
		members    []Member
		from, want string
	}{
		"the only copy":                    {[]Member{empty, empty, at(1, 5)}, "", "db-2"},
		"even if it is sealed":             {[]Member{empty, sealed, empty}, "", "db-1"},
		"the term comes before the index":  {[]Member{at(1, 9), at(2, 5), empty, empty, empty}, "", "db-1"},
		"either of two equals":             {[]Member{at(1, 5), at(1, 5), empty, empty, empty}, "db-1", "db-1"},
		"a member that is given up":        {[]Member{stopped, empty, at(1, 5)}, "db-2", "db-2"},
		"which takes a word from the user": {[]Member{stopped, empty, at(1, 5)}, "", "refused: db-0 cannot be asked"},
		"a majority that is cut off":       {[]Member{led, led, at(1, 5)}, "db-2", "refused: there is a leader"},
		"empty members with a leader":      {[]Member{emptyLed, emptyLed, at(1, 5)}, "", "refused: there is a leader"},
		"a pod that may still run": {[]Member{empty, outOfTouch, at(1, 5)}, "db-2",
			"refused: db-1 may still be running"},
		"a majority with data": {[]Member{at(1, 4), empty, at(1, 5)}, "db-2",
			"refused: db-0 and db-2 have their data"},
		"two clusters": {[]Member{foreign, at(1, 5), empty, empty, empty}, "",
			"refused: db-0 has the cluster ID theirs"},
		"an empty one never wins": {[]Member{empty, empty, at(1, 5)}, "db-0", "refused: db-0 is empty"},
		"nor if all are": {[]Member{empty, empty, empty}, "",
			"refused: no member that can be asked has any data"},
		"one that is behind": {[]Member{at(1, 4), at(1, 5), empty, empty, empty}, "db-0",
			"refused: db-0 is behind db-1"},
		"positions that are not told": {[]Member{sealed, at(1, 5), empty, empty, empty}, "db-1",
			"refused: db-0 does not tell"},
		"one of which nothing is known": {[]Member{stopped, empty, at(1, 5)}, "db-0", "refused: nothing is known"},
		"one that is no member":         {[]Member{empty, empty, at(1, 5)}, "db-7", "refused: db-7 is not among"},
	} {
		d := Diagnosis{Members: c.members, Majority: len(c.members)/2 + 1}
		for i := range d.Members {
			d.Members[i].Name = given.Name(i)
		}
		got, err := d.Survivor(c.from)
		if err != nil {
			got = "refused: " + err.Error()
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s:\n got: %s\nwant: %s", name, got, c.want)
		}
	}
}

func TestMemberThatCannotBeAskedMayRunUnlessItsNodeSaysOtherwise(t *testing.T) {
	nodeLost := func(f *member.Facts) { f.Nodes["a1"].Status.Conditions[0].Status = corev1.ConditionUnknown }
	nodeOff := func(f *member.Facts) {
		nodeLost(f)
		f.Nodes["a1"].Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeOutOfService}}
	}
	stillAttached := func(f *member.Facts) {
		nodeLost(f)
		volume := &corev1.PersistentVolume{}
		volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: "disk", VolumeHandle: "7"}
		f.Volumes = map[string]*corev1.PersistentVolume{f.Claims["db-0"][0].Spec.VolumeName: volume}
		f.Nodes["a1"].Status.VolumesInUse = []corev1.UniqueVolumeName{"kubernetes.io/csi/disk^7"}
	}
	for name, c := range map[string]struct {
		first   string
		and     func(*member.Facts)
		unasked error
		want    string
	}{
		"a crash loop":           {"a,down", nil, errNotRunning, "Unknown false"},
		"a closed port":          {"a", nil, errNotListening, "Unknown false"},
		"no answer":              {"a", nil, errors.New("no answer within 3s"), "Unknown true"},
		"a pod that is stopping": {"a,terminating", nil, errNotRunning, "Unknown true"},
		"a node out of touch":    {"a,down", nodeLost, errNotRunning, "Unknown true"},
		"a node that is off":     {"a,down", nodeOff, errNotRunning, "Unknown false"},
		"a pod deleted by force": {"a,gone", stillAttached, errNotRunning, "Unknown true"},
		"a claim with no volume": {"a,unschedulable,unbound", nil, errNotRunning, "Empty false"},
		"no right to list nodes": {"a,down", func(f *member.Facts) { f.Nodes = nil }, errNotRunning, "Unknown true"},
	} {
		facts := given.Facts(c.first+" b c", nil, nil)
		if c.and != nil {
			c.and(&facts)
		}
		s := member.Take(facts)
		m := describe(s, s.Members[0], driver.Position{}, c.unasked)
		if got := fmt.Sprint(m.Data, " ", m.MayRun); got != c.want {
			t.Errorf("%s: got %s, want %s: %+v", name, got, c.want, m)
		}
	}
}

func TestBackupsFileIsFoundInItsCommand(t *testing.T) {
	for command, want := range map[string]string{
		`[save, "/backup/etcd-$(QUORATE_GENERATION).db"]`:               "store:nightly/etcd-3.db",
		`[sh, -c, 'save --ca /tls/ca "/backup/${QUORATE_GENERATION}"']`: "store:nightly/3",
		`[sh, -c, 'save /backup/$(date +%F)']`:                          "",
		`[save, /backups/etcd.db]`:                                      "",
		`[save, /backup/scratch/etcd.db]`:                               "",
	} {
		job := &batchv1.CronJob{}
		pod := `{volumes: [{name: b, persistentVolumeClaim: {claimName: store}}, {name: s, emptyDir: {}}], ` +
			`containers: [{command: ` + command +
			`, volumeMounts: [{name: b, mountPath: /backup, subPath: nightly}, {name: s, mountPath: /backup/scratch}]}]}`
		if err := yaml.Unmarshal([]byte(pod), &job.Spec.JobTemplate.Spec.Template.Spec); err != nil {
			t.Fatal(err)
		}
		if got := fileOf(job, "3"); got != want {
			t.Errorf("%s gave %q, want %q", command, got, want)
		}
	}
}

func TestBackupsPathStaysWithinItsClaim(t *testing.T) {
	if claim, file, err := ParseBackup("store:../../etc/a b:c"); claim != "store" || file != "/etc/a b:c" || err != nil {
		t.Errorf("got %q, %q and %v", claim, file, err)
	}
	for _, text := range []string{"", "store", "store:", ":file", "store:.."} {
		if _, _, err := ParseBackup(text); err == nil {
			t.Errorf("%q is taken for a backup", text)
		}
	}
}
