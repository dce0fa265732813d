package plan_test

import (
	"encoding/json"
	"reflect"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/restarton"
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
