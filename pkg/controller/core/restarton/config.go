// Package restarton describes the ConfigMaps and Secrets under rotation.restartOn, and what data each has had.
package restarton

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/podconfig"
)

// ConfigRef names a ConfigMap or a Secret in a set's namespace.
type ConfigRef = podconfig.Ref

// The two kinds that rotation.restartOn names.
const (
	ConfigMap = podconfig.ConfigMap
	Secret    = podconfig.Secret
)

// ConfigRefs lists what a spec restarts on.
func ConfigRefs(spec *v1alpha1.QuorumSetSpec) (refs []ConfigRef) {
	for _, name := range spec.Rotation.RestartOn.ConfigMaps {
		refs = append(refs, ConfigRef{Kind: ConfigMap, Name: name})
	}
	for _, name := range spec.Rotation.RestartOn.Secrets {
		refs = append(refs, ConfigRef{Kind: Secret, Name: name})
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
	// ChangedAt is when it got this data, as nearly as is known, or when it was first seen to be missing.
	ChangedAt time.Time
	Source    ConfigSource
	// Lag is how long a change may go unseen.
	Lag time.Duration
}

// Missing reports whether the object is known not to exist.
func (c Config) Missing() bool { return c.Digest == Digest{} && c.Unreadable == "" }

// ConfigSource says which state of an object a digest was made from.
type ConfigSource struct {
	Created         time.Time `json:"created,omitzero"`
	ResourceVersion string    `json:"resourceVersion,omitempty"`
}

// before reports whether this state is known to be the older of the two. An object
// that was restored to another cluster may have a lower version, but is created later.
func (s ConfigSource) before(other ConfigSource) bool {
	order, err := resourceversion.CompareResourceVersion(s.ResourceVersion, other.ResourceVersion)
	return err == nil && order < 0 && !s.Created.After(other.Created)
}

const (
	// mostVersions bounds a record. A member that is older than all of them restarts.
	mostVersions = 10
	// mostAliases bounds the further keys that a version is known under.
	mostAliases = 4
)

// ConfigRecord is what the roster keeps of an object that a set restarts on.
type ConfigRecord struct {
	ConfigRef `json:",inline"`
	// Versions has the latest last. The first stands for all earlier time.
	Versions []ConfigVersion `json:"versions,omitempty"`
}

// ConfigVersion is the data that an object had from some time on.
type ConfigVersion struct {
	// Digest is zero if the object was missing, or if its data has been forgotten.
	Digest Digest `json:"digest"`
	// Aliases are digests of the same data under other keys: a second controller's, or a lost key's successor.
	Aliases []Digest     `json:"aliases,omitempty"`
	Missing bool         `json:"missing,omitempty"`
	Since   time.Time    `json:"since,omitzero"`
	Source  ConfigSource `json:"source,omitzero"`
}

func (v ConfigVersion) digests() []Digest { return append([]Digest{v.Digest}, v.Aliases...) }

// compare reports whether two versions share a key, and if so whether they agree under each that they share.
func (v ConfigVersion) compare(other ConfigVersion) (same, known bool) {
	for _, ours := range v.digests() {
		for _, theirs := range other.digests() {
			if ours.Key != theirs.Key {
				continue
			}
			if ours.Sum != theirs.Sum {
				return false, true
			}
			known = true
		}
	}
	return known, known
}

// sameData reports whether two versions are known to have the same data.
func (v ConfigVersion) sameData(other ConfigVersion) bool {
	same, _ := v.compare(other)
	return same
}

func (v ConfigVersion) missing() bool { return v.Missing }

// last is the latest version, or zero.
func (r ConfigRecord) last() ConfigVersion {
	if len(r.Versions) == 0 {
		return ConfigVersion{}
	}
	return r.Versions[len(r.Versions)-1]
}

// Latest is the digest of the last data that was seen, or zero.
func (r ConfigRecord) Latest() Digest { return r.WhilePresent().last().Digest }

// WhilePresent leaves out the times at which the object was missing. It is the record for
// a pod that cannot start without the object, and so has had some version of its data.
func (r ConfigRecord) WhilePresent() ConfigRecord {
	r.Versions = slices.DeleteFunc(slices.Clone(r.Versions), ConfigVersion.missing)
	return r
}

// With adds what is seen now.
// The first sight is taken for what the members have, and the first under a new key for what was seen last.
func (r ConfigRecord) With(seen Config, now time.Time) ConfigRecord {
	if seen.Digest == (Digest{}) && !seen.Missing() {
		return r
	}
	next := ConfigVersion{Digest: seen.Digest, Missing: seen.Missing(), Since: seen.ChangedAt.UTC(), Source: seen.Source}
	last := r.last()
	same, known := last.compare(next)
	switch {
	case len(r.Versions) == 0:
		r.Versions = []ConfigVersion{next}
		return r
	case same || next.outdatedBy(last):
		return r
	case !known && !last.Missing && !next.Missing:
		return r.withAlias(seen.Digest)
	}
	// The removal of a key leaves no time on an object.
	if !next.Since.After(last.Since) || next.Since.After(now) {
		next.Since = now.UTC()
	}
	r.Versions = bounded(append(slices.Clone(r.Versions), next))
	return r
}

// outdatedBy reports whether a sight is older than a recorded version. That happens where a
// second controller has read the object since, and must not be taken for a revert.
func (v ConfigVersion) outdatedBy(recorded ConfigVersion) bool {
	if v.Missing {
		return !v.Since.After(recorded.Since)
	}
	return v.Source.before(recorded.Source)
}

// withAlias adds a digest to each version that has the latest data.
func (r ConfigRecord) withAlias(digest Digest) ConfigRecord {
	last := r.last()
	r.Versions = slices.Clone(r.Versions)
	for i, version := range r.Versions {
		_, hasKey := version.compare(ConfigVersion{Digest: digest})
		if version.sameData(last) && !hasKey {
			aliases := append(slices.Clone(version.Aliases), digest)
			r.Versions[i].Aliases = aliases[max(0, len(aliases)-mostAliases):]
		}
	}
	return r
}

// bounded forgets an old absence before any data,
// so that an object which is often made anew with the same data restarts nobody.
func bounded(versions []ConfigVersion) []ConfigVersion {
	if len(versions) <= mostVersions {
		return versions
	}
	if gap := slices.IndexFunc(versions[:len(versions)-2], ConfigVersion.missing); gap >= 0 {
		return slices.CompactFunc(slices.Delete(versions, gap, gap+1), ConfigVersion.sameData)
	}
	versions[1] = ConfigVersion{}
	return versions[1:]
}

// Differed reports whether the object had other data than its latest, or none, at any time in a span.
func (r ConfigRecord) Differed(from, to time.Time) bool {
	if r.last().Missing {
		r = r.WhilePresent() // No restart would bring a member the data.
	}
	for i := 0; i+1 < len(r.Versions); i++ {
		version := r.Versions[i]
		overlaps := (i == 0 || version.Since.Before(to)) && !from.After(r.Versions[i+1].Since)
		if overlaps && !version.sameData(r.last()) {
			return true
		}
	}
	return false
}
