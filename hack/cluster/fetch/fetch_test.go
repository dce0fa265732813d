package fetch

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const released = "the released kubelet"

// A machine has an empty cache, an empty PATH and a local release server.
type machine struct {
	bin       string
	checksum  atomic.Pointer[string]
	downloads atomic.Int32
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	m := &machine{bin: t.TempDir()}
	m.publishChecksumOf(released)
	path := fmt.Sprintf("/v1.34.3/bin/%s/%s/kubelet", runtime.GOOS, runtime.GOARCH)
	mux := http.NewServeMux()
	mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
		m.downloads.Add(1)
		_, _ = io.WriteString(w, released)
	})
	mux.HandleFunc(path+".sha256", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, *m.checksum.Load())
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Setenv("QUORATE_KUBE_RELEASE_URL", server.URL)
	t.Setenv("QUORATE_CACHE", t.TempDir())
	t.Setenv("PATH", m.bin)
	return m
}

func (m *machine) publishChecksumOf(content string) {
	m.checksum.Store(new(fmt.Sprintf("%x\n", sha256.Sum256([]byte(content)))))
}

func (m *machine) install(t *testing.T, name, script string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(m.bin, name), []byte("#!/bin/sh\n"+script+"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
}

func fetchKubelet(t *testing.T) string {
	t.Helper()
	path, err := Kubernetes("kubelet", "1.34.3")(t.Context())
	if err != nil {
		t.Error(err)
		return ""
	}
	content, err := os.ReadFile(path)
	if err != nil {
		t.Error(err)
	}
	return string(content)
}

func TestSourcesAreTriedInOrder(t *testing.T) {
	const micromamba = `while [ "$1" != --prefix ]; do shift; done; /bin/mkdir -p "$2/bin"; echo from conda >"$2/bin/kubelet"`
	for _, tc := range []struct {
		name     string
		programs map[string]string
		want     string
	}{
		{"PATH first", map[string]string{"kubelet": "echo Kubernetes v1.34.3", "micromamba": micromamba}, "echo Kubernetes"},
		{
			"wrong version on PATH",
			map[string]string{"kubelet": "echo Kubernetes v1.34.30", "micromamba": micromamba},
			"from conda",
		},
		{"micromamba fails", map[string]string{"micromamba": "exit 1"}, released},
		{"bare machine", nil, released},
	} {
		t.Run(tc.name, func(t *testing.T) {
			m := newMachine(t)
			for name, script := range tc.programs {
				m.install(t, name, script)
			}
			if got := fetchKubelet(t); !strings.Contains(got, tc.want) {
				t.Errorf("fetched %q, want %q", got, tc.want)
			}
		})
	}
}

func TestBadChecksumIsRefusedAndNotCached(t *testing.T) {
	m := newMachine(t)
	m.publishChecksumOf("something else")
	_, err := Kubernetes("kubelet", "1.34.3")(t.Context())
	if err == nil || !strings.Contains(err.Error(), "has checksum") {
		t.Fatalf("got %v, want a checksum error", err)
	}
	if left, _ := filepath.Glob(filepath.Join(os.Getenv("QUORATE_CACHE"), "*", "*", "kubelet")); len(left) > 0 {
		t.Errorf("the download was left in %v", left)
	}
	m.publishChecksumOf(released)
	if got := fetchKubelet(t); got != released {
		t.Errorf("fetched %q once the checksum was right", got)
	}
}

func TestMissingReleaseNamesEverythingTried(t *testing.T) {
	newMachine(t)
	_, err := Kubernetes("kubelet", "1.0.0")(t.Context())
	for _, want := range []string{"$PATH", "micromamba", "404"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a mention of %s", err, want)
		}
	}
}

func TestConcurrentRunsDownloadOnce(t *testing.T) {
	m := newMachine(t)
	var runs sync.WaitGroup
	for range 8 {
		runs.Go(func() {
			if got := fetchKubelet(t); got != released {
				t.Errorf("fetched %q", got)
			}
		})
	}
	runs.Wait()
	if n := m.downloads.Load(); n != 1 {
		t.Errorf("downloaded %d times", n)
	}
}
