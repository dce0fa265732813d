package image

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"
)

// A tree is an image's file system, by absolute path.
type tree map[string]entry

// An entry is a directory, a link, a literal text or a copy of a local file.
// Its fields are exported because their JSON is the cache key.
type entry struct {
	Type     byte
	Mode     int64
	Link     string
	Text     string
	From     string
	Size     int64
	Modified time.Time
}

func (t tree) add(name string, e entry) {
	name = path.Join("/", name)
	if name == "/" {
		return
	}
	t[name] = e
	if _, ok := t[path.Dir(name)]; !ok {
		t.add(path.Dir(name), entry{Type: tar.TypeDir, Mode: 0o755})
	}
}

// copyFile follows links, and makes the copy usable by pods that are not root.
func (t tree) copyFile(name, from string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return &fs.PathError{Op: "copy", Path: from, Err: fs.ErrInvalid}
	}
	mode := int64(0o644)
	if info.Mode()&0o100 != 0 {
		mode = 0o755
	}
	t.add(name, entry{Type: tar.TypeReg, Mode: mode, From: from, Size: info.Size(), Modified: info.ModTime()})
	return nil
}

func (t tree) archive() ([]byte, error) {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(t)) {
		e := t[name]
		data := []byte(e.Text)
		if e.From != "" {
			var err error
			if data, err = os.ReadFile(e.From); err != nil {
				return nil, err
			}
		}
		header := &tar.Header{
			Name:     strings.TrimPrefix(name, "/"),
			Typeflag: e.Type,
			Mode:     e.Mode,
			Linkname: e.Link,
			Size:     int64(len(data)),
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(data); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}
