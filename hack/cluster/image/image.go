// Package image builds container images from local files, with no daemon and
// no registry.
package image

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"quorate.dev/quorate/hack/cluster/fetch"
)

const defaultPath = "PATH=/usr/local/bin:/usr/bin:/bin"

// Architecture is what images are built for.
var Architecture = runtime.GOARCH

// A Recipe describes an image.
type Recipe struct {
	// Name is the full reference, such as quorate.local/etcd:3.6.17.
	Name string
	// Variants are further tags. Each has the same files and its own digest,
	// which gives a rollout something to roll to.
	Variants []string
	// Contents are added in order; a later file replaces an earlier one.
	Contents        []Content `json:"-"`
	Entrypoint, Cmd []string
	// Env holds NAME=value pairs, and may override the default PATH.
	Env  []string
	User string `json:",omitempty"`
}

// Build returns the path of a cached tarball with the image and its variants.
func (r Recipe) Build(ctx context.Context) (string, error) {
	tag, files, err := r.gather(ctx)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	fingerprint := json.NewEncoder(hash)
	if err := fingerprint.Encode(r); err != nil {
		return "", err
	}
	if err := fingerprint.Encode(files); err != nil {
		return "", err
	}
	key := fmt.Sprintf("image/%s-%x", path.Base(tag.RepositoryStr()), hash.Sum(nil)[:6])
	dir, err := fetch.Cached(ctx, key, func(dir string) error {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		return r.save(filepath.Join(dir, "image.tar"), tag, files)
	})
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, "image.tar"), nil
}

// Write is Build into a file of the caller's.
func (r Recipe) Write(ctx context.Context, to string) error {
	tag, files, err := r.gather(ctx)
	if err != nil {
		return err
	}
	return r.save(to, tag, files)
}

func (r Recipe) gather(ctx context.Context) (name.Tag, tree, error) {
	tag, err := name.NewTag(r.Name, name.StrictValidation)
	if err != nil {
		return tag, nil, err
	}
	files := tree{}
	for _, add := range r.Contents {
		if err := add(ctx, files); err != nil {
			return tag, nil, fmt.Errorf("image %s: %w", r.Name, err)
		}
	}
	return tag, files, nil
}

func (r Recipe) save(to string, tag name.Tag, files tree) error {
	archive, err := files.archive()
	if err != nil {
		return err
	}
	// Uncompressed, because every node unpacks the layer at every start.
	layer := static.NewLayer(archive, types.DockerUncompressedLayer)
	images := map[name.Tag]v1.Image{}
	for _, version := range append([]string{tag.TagStr()}, r.Variants...) {
		base, err := mutate.ConfigFile(empty.Image, r.config(version))
		if err != nil {
			return err
		}
		if images[tag.Tag(version)], err = mutate.AppendLayers(base, layer); err != nil {
			return err
		}
	}
	return tarball.MultiWriteToFile(to, images)
}

func (r Recipe) config(version string) *v1.ConfigFile {
	return &v1.ConfigFile{
		OS:           "linux",
		Architecture: Architecture,
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: r.Entrypoint,
			User:       r.User,
			Cmd:        r.Cmd,
			Env:        append([]string{defaultPath}, r.Env...),
			Labels:     map[string]string{"org.opencontainers.image.version": version},
		},
	}
}
