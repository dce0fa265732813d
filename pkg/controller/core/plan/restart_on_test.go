package plan_test

import (
	"encoding/json"
	"reflect"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/restarton"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/test/given"
)

// sight is the Secret as a controller has read it. An empty sum says that it was missing.
type sight struct {
	ago      time.Duration
	key, sum string
	version  int
}

func (s sight) config() restarton.Config {
	config := restarton.Config{
		ConfigRef: restarton.ConfigRef{Kind: restarton.Secret, Name: "tls"},
		ChangedAt: given.Now.Add(-s.ago),
	}
	if s.sum != "" {
		config.Digest = restarton.Digest{Key: s.key, Sum: s.key + s.sum}
		config.Source.ResourceVersion = strconv.Itoa(s.version)
	}
	return config
}

// saw has a plan made on each sight in turn, and keeps what it records. All pods started a minute ago.
func saw(sights ...sight) func(*member.Facts) {
	return func(f *member.Facts) {
		for _, sight := range sights {
			f.Config = []restarton.Config{sight.config()}
			f.StoredRoster.Config = passing(*f).Roster.Config
		}
		quiet(f)
	}
}

func mountsSecret(optional bool) given.Edit {
	return func(set *v1alpha1.QuorumSet) {
		spec := &set.Spec.Template.Spec
		source := &corev1.SecretVolumeSource{SecretName: "tls", Optional: &optional}
		spec.Volumes = []corev1.Volume{{Name: "tls", VolumeSource: corev1.VolumeSource{Secret: source}}}
		spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "tls", MountPath: "/tls"}}
	}
}

func TestRestartOnAnObjectThatWasMissing(t *testing.T) {
	const restarts = "evict db-2; wait RollingOut"
	optional := all(restartOn, mountsSecret(true))
	required := all(restartOn, mountsSecret(false))
	first := sight{ago: time.Hour, sum: "a"}
	again := sight{ago: 20 * time.Second, sum: "a"}
	goneBefore := sight{ago: 10 * time.Minute}
	goneAfter := sight{ago: 30 * time.Second}
	often := []sight{first}
	for ago := 50 * time.Second; ago > 10*time.Second; ago -= 2 * time.Second {
		often = append(often, sight{ago: ago}, sight{ago: ago - time.Second, sum: "a"})
	}
	run(t, []scenario{
		{name: "members started without it", before: optional, and: saw(goneBefore, again), want: restarts, members: "a b c"},
		{name: "members that read it by themselves", before: restartOn, and: saw(goneBefore, again), want: restarts,
			members: "a b c"},
		{name: "members that waited for it", before: required, and: saw(goneBefore, again), want: "settled",
			members: "a b c"},
		{name: "they started while it was away", before: optional, and: saw(first, goneBefore, again), want: restarts,
			members: "a b c"},
		{name: "they started before it went", before: optional, and: saw(first, goneAfter, again), want: "settled",
			members: "a b c"},
		{name: "it is often made anew", before: optional, and: saw(often...), want: "settled", members: "a b c"},
		{
			name: "it comes back with other data", before: required, members: "a b c", want: restarts,
			and: saw(first, goneAfter, sight{ago: 20 * time.Second, sum: "b"}),
		},
	})
}

func TestControllersWithDifferentKeysAgree(t *testing.T) {
	one := sight{time.Hour, "1", "a", 5}
	two := sight{time.Hour, "2", "a", 5}
	oneChanged := sight{30 * time.Second, "1", "b", 6}
	twoChanged := sight{30 * time.Second, "2", "b", 6}
	for name, test := range map[string]struct {
		sights []sight
		want   string
	}{
		"at rest":                     {[]sight{one, two}, "settled"},
		"on a change":                 {[]sight{one, two, oneChanged, twoChanged}, "evict db-2; wait RollingOut"},
		"while one has yet to see it": {[]sight{one, two, oneChanged, two}, "evict db-2; wait RollingOut"},
		"or to see that it was made": {[]sight{{ago: time.Hour}, oneChanged, {ago: time.Hour}, twoChanged},
			"evict db-2; wait RollingOut"},
		"on a revert": {
			[]sight{one, two, oneChanged, twoChanged, {20 * time.Second, "2", "a", 7}, {20 * time.Second, "1", "a", 7}},
			"settled",
		},
	} {
		facts := given.Facts("a b c", restartOn, nil)
		saw(test.sights...)(&facts)
		for _, sight := range test.sights[len(test.sights)-2:] {
			facts.Config = []restarton.Config{sight.config()}
			p := passing(facts)
			if !reflect.DeepEqual(p.Roster.Config, facts.StoredRoster.Config) {
				t.Errorf("%s: %v changes the record to %v", name, sight, p.Roster.Config)
			}
			if got := transcript(p); got != test.want && sight.sum != "" {
				t.Errorf("%s: on %v the plan is %s, want %s", name, sight, got, test.want)
			}
		}
	}
}

func TestChangeCountsAfterARestoreToAnotherCluster(t *testing.T) {
	record := restarton.ConfigRecord{}.With(sight{time.Hour, "1", "a", 9000}.config(), given.Now)
	restored := sight{time.Minute, "1", "b", 7}.config()
	restored.Source.Created = given.Now.Add(-2 * time.Minute)
	if got := record.With(restored, given.Now).Latest(); got != restored.Digest {
		t.Errorf("the latest is %v", got)
	}
}

func TestReleasedRecordOfASecretIsKeptAsItIs(t *testing.T) {
	const stored = `{"kind":"Secret","name":"tls","versions":[{"digest":{"key":"1","sum":"1a"},"since":"2020-01-01T00:00:00Z"}]}`
	var record restarton.ConfigRecord
	if err := json.Unmarshal([]byte(stored), &record); err != nil {
		t.Fatal(err)
	}
	got, err := json.Marshal(record.With(sight{time.Minute, "1", "a", 5}.config(), given.Now))
	if err != nil || string(got) != stored {
		t.Errorf("it has become %s, with error %v", got, err)
	}
}

// quiet has the edits be long past.
func quiet(f *member.Facts) {
	f.StoredRoster.Edit = passing(*f).Roster.Edit
	f.StoredRoster.Edit.At = f.Now.Add(-time.Hour)
}

// secretWas gives the Secret a history, in which the last data is the present one. All pods started a minute ago.
func secretWas(changes map[time.Duration]string) func(*member.Facts) {
	return func(f *member.Facts) {
		config := restarton.Config{
			ConfigRef: restarton.ConfigRef{Kind: restarton.Secret, Name: "tls"},
			Digest:    restarton.Digest{Sum: "first"},
			ChangedAt: f.Now.Add(-time.Hour),
		}
		record := restarton.ConfigRecord{ConfigRef: config.ConfigRef}.With(config, f.Now)
		for ago := 10 * time.Minute; ago > 0; ago -= time.Second {
			if sum := changes[ago]; sum != "" {
				config.Digest.Sum = sum
				config.ChangedAt = f.Now.Add(-ago)
				record = record.With(config, f.Now)
			}
		}
		f.StoredRoster.Config = []restarton.ConfigRecord{record}
		f.Config = []restarton.Config{config}
		quiet(f)
	}
}

func restartedAgo(ago time.Duration, ordinals ...int) func(*member.Facts) {
	return func(f *member.Facts) {
		for _, i := range ordinals {
			f.Pods[given.Name(i)].Status.ContainerStatuses[0].State.Running.StartedAt = metav1.NewTime(f.Now.Add(-ago))
		}
	}
}

func createdAgo(ago time.Duration, ordinal int) func(*member.Facts) {
	return func(f *member.Facts) { f.Pods[given.Name(ordinal)].CreationTimestamp = metav1.NewTime(f.Now.Add(-ago)) }
}

var restartOn = given.Rotation(func(r *rotationSpec) { r.RestartOn.Secrets = []string{"tls"} })

func TestRestartOn(t *testing.T) {
	type ago = map[time.Duration]string
	const second = time.Second
	changed := secretWas(ago{30 * second: "second"})
	mounted := func(set *v1alpha1.QuorumSet) {
		spec := &set.Spec.Template.Spec
		spec.Volumes = []corev1.Volume{
			{Name: "tls", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "tls"}}},
		}
		spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "tls", MountPath: "/tls"}}
	}
	run(t, with(restartOn, []scenario{
		{name: "a change restarts", members: "a b c", and: changed, want: "evict db-2; wait RollingOut"},
		{name: "once the edits have ended", members: "a b c", and: steps(changed, func(f *member.Facts) {
			f.StoredRoster.Edit = roster.Edit{}
		}),
			want: "wait AwaitingEdits"},
		{name: "but not for a member that has failed", members: "a,down b c",
			and:  steps(changed, func(f *member.Facts) { f.StoredRoster.Edit = roster.Edit{} }),
			want: "delete db-0; wait RollingOut"},
		{name: "a failed pod is not replaced within the second that it was made in", members: "a,down b c",
			want: "wait MemberUnhealthy",
			and: steps(secretWas(ago{second: "second"}), createdAgo(second+second/2, 0),
				func(f *member.Facts) { f.Now = f.Now.Add(-second + time.Millisecond) })},
		{name: "the first sight is no change", members: "a b c", and: steps(changed, func(f *member.Facts) {
			f.StoredRoster.Config = nil
		}),
			want: "settled"},
		{name: "nor is a new key", members: "a b c", and: steps(secretWas(nil),
			func(f *member.Facts) { f.Config[0].Digest = restarton.Digest{Key: "new", Sum: "other"} }), want: "settled"},
		{name: "which hides none", members: "a b c",
			and:  steps(changed, func(f *member.Facts) { f.Config[0].Digest.Key = "new" }, quiet),
			want: "evict db-2; wait RollingOut"},
		{name: "pods that are newer have it", members: "a b c", and: secretWas(ago{5 * time.Minute: "second"}),
			want: "settled"},
		{name: "as has a container that restarted", members: "a b c", and: steps(changed, restartedAgo(20*second, 2)),
			want: "evict db-1; wait RollingOut"},
		{name: "unless in the same second", members: "a b c", and: steps(changed, restartedAgo(30*second, 2)),
			want: "evict db-2; wait RollingOut"},
		{name: "a revert restarts nobody", members: "a b c",
			and: secretWas(ago{30 * second: "second", 15 * second: "first"}), want: "settled"},
		{name: "but those that took the change", members: "a b c", want: "evict db-1; wait RollingOut",
			and: steps(secretWas(ago{30 * second: "second", 15 * second: "first"}), restartedAgo(20*second, 1))},
		{name: "a key that was removed leaves an old time", members: "a b c", want: "evict db-2; wait RollingOut",
			and: steps(func(f *member.Facts) {
				secretWas(nil)(f)
				f.Config[0].Digest.Sum = "fewer"
			}, quiet)},
		{name: "a missing Secret holds a rollout", members: "a b c", after: env,
			and:  steps(changed, func(f *member.Facts) { f.Config[0].Digest = restarton.Digest{} }),
			want: "stall ReferenceMissing"},
		{name: "as does one that cannot be read", members: "a b c",
			and: steps(changed, func(f *member.Facts) { f.Config[0].Unreadable = "forbidden" }), want: "stall CheckFailed"},
	}))
	inInit := func(set *v1alpha1.QuorumSet) {
		set.Spec.Template.Spec.InitContainers = []corev1.Container{{Name: "init", Image: "x",
			VolumeMounts: []corev1.VolumeMount{{Name: "tls", MountPath: "/tls"}}}}
	}
	run(t, []scenario{
		{name: "an init container does not run again", members: "a b c", before: all(restartOn, mounted, inInit),
			and: steps(changed, restartedAgo(20*second, 2)), want: "evict db-2; wait RollingOut"},
		{name: "and has not seen what was reverted", members: "a b c", before: all(restartOn, mounted, inInit),
			and: secretWas(ago{30 * second: "second", 15 * second: "first"}), want: "settled"},
		{name: "files reach a running pod late", members: "a b c", before: all(restartOn, mounted),
			and: steps(changed, restartedAgo(20*second, 2)), want: "evict db-2; wait RollingOut"},
	})
}
