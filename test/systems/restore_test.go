//go:build e2e

package systems

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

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
func (r *recovery) scheduleBackups() {
	r.Apply(backupClaim)
	command, err := json.Marshal(r.backup)
	r.Must(err)
	token := fmt.Sprintf("{name: VAULT_TOKEN, value: %q}", r.login.Password)
	if !r.guarded {
		r.Kubectl("patch", "quorumset", r.name, "--type=merge", "-p", fmt.Sprintf(
			`spec: {tasks: [{name: snapshot, kind: Backup, schedule: "0 0 29 2 *", generations: 2, command: %s, env: [%s], %s, %s}]}`,
			command, token, backupVolumes, backupMounts))
		r.Eventually("the CronJob has the task", func() error {
			job, _ := r.TryKubectl("", "get", "cronjob", r.name+"-snapshot", "-o", "yaml")
			return framework.Unless(strings.Contains(job, ".snap"), "it is %s", job)
		})
		return
	}
	r.Apply(fmt.Sprintf(`{apiVersion: batch/v1, kind: CronJob, metadata: {name: %s-snapshot}, spec: {schedule: "0 0 29 2 *",
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, securityContext: {runAsUser: 100, fsGroup: 1000}, %s,
  containers: [{name: save, image: %q, command: %s, %s,
  env: [%s, {name: QUORATE_GENERATION, value: "1"}, {name: QUORATE_HOST, value: %q}]}]}}}}}}`,
		r.name, backupVolumes, r.image.Name, command, backupMounts, token, r.hosts(1)[0]))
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

func (r *recovery) restore() {
	r.scheduleBackups()
	backup := "backup:1.snap"
	r.backUp(backup)
	if !r.guarded {
		r.Eventually("the next run is to write another file", func() error {
			next := r.Kubectl("get", "cronjob", r.name+"-snapshot", "-o",
				`jsonpath={..env[?(@.name=="QUORATE_GENERATION")].value}`)
			return framework.Unless(next == "2", "it is to write generation %s", next)
		})
	}
	backedUp := r.keys()
	r.Eventually("a later write", func() error { return r.writeAnywhere("later") })
	if !r.guarded {
		r.backUp("backup:2.snap")
	}
	latest := r.keys()
	before := r.Pods(r.name)

	r.expectRefusal("No member was stopped", "restore", r.name, "--from", "backup:missing.snap")
	r.ExpectRestarted(r.name, before)

	expectLaterRevision := r.watchRevision()
	r.runKilledAtEachStep("restore", r.name, "--from", backup)
	r.settle()
	r.expectKeys("after the restore", backedUp)
	expectLaterRevision()
	r.diagnoseWhole()

	r.runKilledAtEachStep("restore", r.name, "--undo")
	r.settle()
	r.expectKeys("after the undo", latest)
}

// watchRevision gives a check that etcd's revision has not gone back,
// and that a watch from the present one is told to list again.
func (r *recovery) watchRevision() (check func()) {
	if r.name != "etcd" {
		return func() {}
	}
	etcd := load.NewEtcd(nil)
	host := r.hosts(1)[0]
	before, err := etcd.Revision(r.T.Context(), host)
	r.Must(err)
	return func() {
		after, err := etcd.Revision(r.T.Context(), host)
		r.Must(err)
		said, _ := r.TryKubectl("", "exec", "etcd-0", "--", "timeout", "20", "etcdctl", "watch", "later",
			fmt.Sprint("--rev=", before))
		if after <= before || !strings.Contains(said, "compacted") {
			r.T.Errorf("the revision went from %d to %d, and a watch from the first says %q", before, after, said)
		}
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
