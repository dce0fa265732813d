package member

import (
	"slices"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// ConfigRef names a ConfigMap or a Secret in a set's namespace.
type ConfigRef struct {
	Kind ConfigKind `json:"kind"`
	Name string     `json:"name"`
}

// ConfigKind is one of the two kinds that rotation.restartOn names.
type ConfigKind string

// The kinds, as Kubernetes names them.
const (
	ConfigMap ConfigKind = "ConfigMap"
	Secret    ConfigKind = "Secret"
)

func (r ConfigRef) String() string { return string(r.Kind) + " " + r.Name }

// ConfigRefs lists what a spec restarts on.
func ConfigRefs(spec *v1alpha1.QuorumSetSpec) (refs []ConfigRef) {
	for _, name := range spec.Rotation.RestartOn.ConfigMaps {
		refs = append(refs, ConfigRef{ConfigMap, name})
	}
	for _, name := range spec.Rotation.RestartOn.Secrets {
		refs = append(refs, ConfigRef{Secret, name})
	}
	return refs
}

// Digest identifies an object's data. Two can be compared only if they have the same Key.
type Digest struct {
	// Key identifies the secret key that Sum was made with. It is empty for a ConfigMap.
	Key string `json:"key,omitempty"`
	Sum string `json:"sum"`
}

// Config is what is known now of an object that a set restarts on.
type Config struct {
	ConfigRef
	// Digest is zero if the object does not exist, or Unreadable says why it is not known.
	Digest     Digest
	Unreadable string
	// ChangedAt is when it got this data, as nearly as is known.
	ChangedAt time.Time
	// Lag is how long a change may go unseen.
	Lag time.Duration
}

// ConfigRecord is what the roster keeps of such an object.
type ConfigRecord struct {
	ConfigRef `json:",inline"`
	// Versions has the latest last. The first stands for all earlier time.
	Versions []ConfigVersion `json:"versions,omitempty"`
}

// ConfigVersion is the data that an object had from some time on.
type ConfigVersion struct {
	Digest Digest    `json:"digest"`
	Since  time.Time `json:"since,omitzero"`
}

// mostVersions bounds a record. A member that is older than all of them restarts.
const mostVersions = 10

// Latest is the last digest that was seen, or zero.
func (r ConfigRecord) Latest() Digest {
	if len(r.Versions) == 0 {
		return Digest{}
	}
	return r.Versions[len(r.Versions)-1].Digest
}

// With adds what is seen now. The first data to be seen is taken for what the members
// have, and the first under a new key for what was seen last.
func (r ConfigRecord) With(seen Config, now time.Time) ConfigRecord {
	latest := r.Latest()
	switch r.Versions = slices.Clone(r.Versions); {
	case latest == seen.Digest:
	case latest == Digest{}:
		r.Versions = []ConfigVersion{{seen.Digest, seen.ChangedAt.UTC()}}
	case latest.Key != seen.Digest.Key:
		for i := range r.Versions {
			if r.Versions[i].Digest == latest {
				r.Versions[i].Digest = seen.Digest
			}
		}
	default:
		// The removal of a key leaves no time on an object.
		if !seen.ChangedAt.After(r.Versions[len(r.Versions)-1].Since) || seen.ChangedAt.After(now) {
			seen.ChangedAt = now
		}
		if r.Versions = append(r.Versions, ConfigVersion{seen.Digest, seen.ChangedAt.UTC()}); len(r.Versions) > mostVersions {
			r.Versions = r.Versions[1:]
			r.Versions[0] = ConfigVersion{}
		}
	}
	return r
}

// Differed reports whether the object had other data than now at any time in a span.
func (r ConfigRecord) Differed(from, to time.Time) bool {
	for i := 0; i+1 < len(r.Versions); i++ {
		if version := r.Versions[i]; version.Digest != r.Latest() && (i == 0 || version.Since.Before(to)) && !from.After(r.Versions[i+1].Since) {
			return true
		}
	}
	return false
}
