package roster

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"

	corev1 "k8s.io/api/core/v1"
)

// Key is the key of the roster in its ConfigMap.
const Key = "roster.json"

// format has to rise with any new field,
// so that an older controller refuses a roster that it would write back with less.
const format = 2

type stored struct {
	Format int `json:"format"`
	*Roster
}

// Encode is the roster as it is stored.
func (r *Roster) Encode() (string, error) {
	data, err := json.Marshal(stored{format, r})
	return string(data), err
}

// Read decodes the roster of a set or a guard with the given name. It returns nil if there is no ConfigMap.
func Read(configMap *corev1.ConfigMap, owner string) (*Roster, error) {
	if configMap == nil {
		return nil, nil
	}
	r, err := decode([]byte(configMap.Data[Key]), owner)
	if err != nil {
		return nil, fmt.Errorf("ConfigMap %s cannot be read: %w; restore it, or delete it to have it rebuilt from the pods",
			configMap.Name, err)
	}
	return r, nil
}

func decode(data []byte, owner string) (*Roster, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	read := stored{Roster: &Roster{}}
	// The decoder goes on past a field that it does not know, so any roster that is JSON gives its format.
	err := decoder.Decode(&read)
	switch {
	case errors.Is(err, io.EOF):
		return nil, errors.New("it has no " + Key)
	case read.Format == 1:
		return migrate(data, owner)
	case read.Format != format && (read.Format != 0 || err == nil):
		return nil, fmt.Errorf("it has format %d, and this version of Quorate reads formats 1 and %d", read.Format, format)
	case err != nil:
		return nil, err
	case len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0:
		return nil, errors.New("other text follows the roster")
	}
	maps.DeleteFunc(read.Members, func(_ string, entry *Entry) bool { return entry == nil })
	return read.Roster, nil
}
