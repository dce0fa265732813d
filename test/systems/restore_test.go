//go:build e2e

package systems

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/load"
)

const (
	backupFile  = "/backup/$(QUORATE_GENERATION).snap"
	backupClaim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: backup},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	backupVolumes = `volumes: [{name: backup, persistentVolumeClaim: {claimName: backup}}]`
	backupMounts  = `volumeMounts: [{name: backup, mountPath: /backup}]`
)

// scheduleBackups gives a set a task, and a StatefulSet a CronJob such as its chart might have. Neither runs by itself.
func (n *night) scheduleBackups() {
	n.Apply(backupClaim)
	command, err := json.Marshal(n.backup)
	n.Must(err)
	token := fmt.Sprintf("{name: VAULT_TOKEN, value: %q}", n.login.Password)
	if !n.guarded {
		n.Kubectl("patch", "quorumset", n.name, "--type=merge", "-p", fmt.Sprintf(
			`spec: {tasks: [{name: snapshot, kind: Backup, schedule: "0 0 29 2 *", generations: 2, command: %s, env: [%s], %s, %s}]}`,
			command, token, backupVolumes, backupMounts))
		n.Eventually("the CronJob has the task", func() error {
			job, _ := n.TryKubectl("", "get", "cronjob", n.name+"-snapshot", "-o", "yaml")
			return framework.Unless(strings.Contains(job, ".snap"), "it is %s", job)
		})
		return
	}
	n.Apply(fmt.Sprintf(`{apiVersion: batch/v1, kind: CronJob, metadata: {name: %s-snapshot}, spec: {schedule: "0 0 29 2 *",
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, securityContext: {runAsUser: 100, fsGroup: 1000}, %s,
  containers: [{name: save, image: %q, command: %s, %s,
  env: [%s, {name: QUORATE_GENERATION, value: "1"}, {name: QUORATE_HOST, value: %q}]}]}}}}}}`,
		n.name, backupVolumes, n.image.Name, command, backupMounts, token, n.hosts(1)[0]))
}

// backUp runs the CronJob now, and waits for the diagnosis to name the given file first.
func (r *run) backUp(file string) {
	r.edits++
	job := fmt.Sprint("backup-", r.edits)
	r.Kubectl("create", "job", job, "--from=cronjob/"+r.name+"-snapshot")
	r.KubectlWait("job/"+job, "--for=condition=Complete")
	r.awaitDiagnosis("the backup "+file, func(d diagnosis) bool { return len(d.Backups) > 0 && d.Backups[0].File == file })
}

// keys are in order.
func (r *run) keys() (keys []string) {
	r.Eventually("the keys can be read", func() (err error) {
		keys, err = r.store.Keys(r.T.Context(), r.hosts(1)[0])
		return err
	})
	slices.Sort(keys)
	return keys
}

func (r *run) expectKeys(when string, want []string) {
	r.T.Helper()
	if got := r.keys(); !slices.Equal(got, want) {
		r.T.Fatalf("%s there are %d keys, and not the same as the %d before", when, len(got), len(want))
	}
}

func (n *night) restore() {
	n.scheduleBackups()
	backup := "backup:1.snap"
	n.backUp(backup)
	if !n.guarded {
		n.Eventually("the next run is to write another file", func() error {
			next := n.Kubectl("get", "cronjob", n.name+"-snapshot", "-o",
				`jsonpath={..env[?(@.name=="QUORATE_GENERATION")].value}`)
			return framework.Unless(next == "2", "it is to write generation %s", next)
		})
	}
	backedUp := n.keys()
	n.Eventually("a later write", func() error { return n.writeAnywhere("later") })
	if !n.guarded {
		n.backUp("backup:2.snap")
	}
	latest := n.keys()
	before := n.Pods(n.name)

	n.expectRefusal("No member was stopped", "restore", n.name, "--from", "backup:missing.snap")
	n.ExpectRestarted(n.name, before)

	expectLaterRevision := n.watchRevision()
	n.runKilledAtEachStep("restore", n.name, "--from", backup)
	n.settle()
	n.expectKeys("after the restore", backedUp)
	expectLaterRevision()
	n.diagnoseWhole()

	n.runKilledAtEachStep("restore", n.name, "--undo")
	n.settle()
	n.expectKeys("after the undo", latest)
}

// watchRevision gives a check that etcd's revision has not gone back,
// and that a watch from the present one is told to list again.
func (n *night) watchRevision() (check func()) {
	if n.name != "etcd" {
		return func() {}
	}
	etcd := load.NewEtcd(nil)
	host := n.hosts(1)[0]
	before, err := etcd.Revision(n.T.Context(), host)
	n.Must(err)
	return func() {
		after, err := etcd.Revision(n.T.Context(), host)
		n.Must(err)
		said, _ := n.TryKubectl("", "exec", "etcd-0", "--", "timeout", "20", "etcdctl", "watch", "later",
			fmt.Sprint("--rev=", before))
		if after <= before || !strings.Contains(said, "compacted") {
			n.T.Errorf("the revision went from %d to %d, and a watch from the first says %q", before, after, said)
		}
	}
}

var section = regexp.MustCompile("(?s)\n## ([^\n]*)\n.*?```sh\n(.*?)```")

// TestBadNightPage runs the page's commands in order, each after the trouble that its section is for.
func TestBadNightPage(t *testing.T) {
	if testing.Short() || !slices.Contains(strings.Split(*only, ","), "etcd") {
		t.Skip("it is for -only etcd, and not in the short suite")
	}
	n := startNight(t, "etcd", false)
	n.Eventually("a write", func() error { return n.writeAnywhere("first") })
	n.backUp("etcd-backup:etcd-1.db")
	backedUp := n.keys()
	var latest []string
	checks := map[string]func(run func() string){
		"Start here": func(run func() string) { n.expectSays(run(), "Settled", "has data") },
		"A drain was refused, or members restarted": func(run func() string) {
			n.twoDeletes(n.settle)
			n.expectSays(run(), "Refused", "asked to delete it")
		},
		"One member has lost its data": func(run func() string) {
			n.ExpectNewClaim("etcd", "etcd-1", func() { run() })
		},
		"A majority has lost its data": func(run func() string) {
			n.Eventually("a write", func() error { return n.writeAnywhere("second") })
			latest = n.keys()
			n.awaitOnlyCopy()
			run()
			n.expectKeys("after the recovery", latest)
		},
		"All data is lost, or is bad": func(run func() string) {
			run()
			n.expectKeys("after the restore", backedUp)
		},
		"Going back to the old volumes": func(run func() string) {
			n.expectSays(run(), "data-etcd-0-kept-")
			n.expectKeys("after the undo", latest)
		},
	}
	page := n.Read("docs", "bad-night.md")
	sections := section.FindAllStringSubmatch(page, -1)
	if len(sections) != len(checks) || strings.Count(page, "```sh") != len(checks) {
		t.Fatalf("the page has %d sections with commands, and the test knows %d", len(sections), len(checks))
	}
	for _, s := range sections {
		t.Log(s[1])
		checks[s[1]](func() string {
			said := n.Shell("exec < <(yes)\n" + s[2])
			t.Log("\n" + said)
			return said
		})
		n.settle()
	}
}

func (r *run) expectSays(text string, wanted ...string) {
	r.T.Helper()
	for _, words := range wanted {
		if !strings.Contains(text, words) {
			r.T.Errorf("want %q in:\n%s", words, text)
		}
	}
}
