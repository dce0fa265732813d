package image

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"quorate.dev/quorate/hack/cluster/fetch"
)

func imageID(t *testing.T, r Recipe, reference string) v1.Hash {
	t.Helper()
	path, err := r.Build(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	tag, err := name.NewTag(reference)
	if err != nil {
		t.Fatal(err)
	}
	img, err := tarball.ImageFromPath(path, &tag)
	if err != nil {
		t.Fatal(err)
	}
	id, err := img.ConfigName()
	if err != nil {
		t.Fatal(err)
	}
	return id
}

func TestDigestFollowsVariantAndContent(t *testing.T) {
	t.Setenv("QUORATE_CACHE", t.TempDir())
	dir := t.TempDir()
	r := Recipe{Name: "quorate.local/app:1", Variants: []string{"2"}, Contents: []Content{Copy("/app", fetch.Local(dir))}}
	first := imageID(t, r, r.Name)
	if imageID(t, r, "quorate.local/app:2") == first {
		t.Error("the variant has the same digest")
	}
	t.Setenv("QUORATE_CACHE", t.TempDir())
	if imageID(t, r, r.Name) != first {
		t.Error("a second build has another digest")
	}
	if err := os.WriteFile(filepath.Join(dir, "config"), []byte("new"), 0o600); err != nil {
		t.Fatal(err)
	}
	if imageID(t, r, r.Name) == first {
		t.Error("the cache hid a new file")
	}
}
