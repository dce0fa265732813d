package main

import (
	"io"
	"log"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"quorate.dev/quorate/hack/cluster/image"
)

func TestOneTagServesEachArchitecture(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag, err := name.NewTag(server.Listener.Addr().String() + "/quorate:v1")
	must(err)
	architectures := []string{"amd64", "arm64"}
	files := []string{}
	for _, image.Architecture = range architectures {
		files = append(files, filepath.Join(t.TempDir(), "image.tar"))
		must(image.Recipe{Name: tag.String()}.Write(t.Context(), files[len(files)-1]))
	}
	must(pushAll(t.Context(), tag.String(), files))
	for _, architecture := range architectures {
		pulled, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: architecture}))
		must(err)
		must(validate.Image(pulled))
		if config, err := pulled.ConfigFile(); err != nil || config.Architecture != architecture {
			t.Errorf("for %s it has %+v: %v", architecture, config, err)
		}
	}
}
