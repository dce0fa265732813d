package system

import "quorate.dev/quorate/pkg/controller/system/podconfig"

// The kinds of object from which a pod gets variables and files.
const (
	ConfigMap = podconfig.ConfigMap
	Secret    = podconfig.Secret
)

// Source names a ConfigMap or a Secret.
type Source struct {
	Kind            podconfig.Kind
	Namespace, Name string
}

// Sources finds the data of a ConfigMap or a Secret.
// It returns nil for one that is unseen: missing, forbidden, or not among the files.
type Sources func(Source) map[string][]byte

// Read is the data of an object in the StatefulSet's namespace, or nil if that is unseen.
func (e *Evidence) Read(kind podconfig.Kind, name string) map[string][]byte {
	if e.Sources == nil {
		return nil
	}
	return e.Sources(Source{Kind: kind, Namespace: e.Set.Namespace, Name: name})
}

// mayHold reports whether a Secret has a key, or is unseen and so may have it.
func (e *Evidence) mayHold(secret, key string) bool {
	data := e.Read(Secret, secret)
	_, found := data[key]
	return found || data == nil
}
