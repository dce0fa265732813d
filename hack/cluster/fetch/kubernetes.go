package fetch

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

const officialReleases = "https://dl.k8s.io/release"

// Kubernetes is a Source for kubectl, kubelet or a control plane program, at a
// version such as 1.34.3. It tries PATH, then conda-forge, then the official
// release, or the mirror of it that $QUORATE_KUBE_RELEASE_URL names.
// [CompiledKubernetes], which conda-forge lacks, is built from its Go module instead.
func Kubernetes(program, version string) Source {
	pkg := "kubernetes-server"
	versionArgs := []string{"--version"}
	switch program {
	case "kubectl":
		pkg = "kubernetes-client"
		versionArgs = []string{"version", "--client"}
	case "kubelet":
		pkg = "kubernetes-node"
	}
	if version == CompiledKubernetes {
		return First(OnPath(program, version, versionArgs...), compiled(program))
	}
	return First(
		OnPath(program, version, versionArgs...),
		Conda(pkg+"="+version).Join("bin/"+program),
		release(program, version).Join(program),
	)
}

// CompiledKubernetes is the version that hack/tools/kubernetes pins.
const CompiledKubernetes = "1.37.2"

// compiled sets the version as Kubernetes' own build does. The programs choose their features by it.
func compiled(program string) Source {
	var flags []string
	parts := strings.Split(CompiledKubernetes, ".")
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		flags = append(flags,
			fmt.Sprintf("-X %[1]s.gitVersion=v%[2]s -X %[1]s.gitMajor=%[3]s -X %[1]s.gitMinor=%[4]s",
				pkg, CompiledKubernetes, parts[0], parts[1]))
	}
	return goTool("kubernetes", "k8s.io/kubernetes/cmd/"+program, program, strings.Join(flags, " "))
}

func release(program, version string) Source {
	return func(ctx context.Context) (string, error) {
		base := cmp.Or(os.Getenv("QUORATE_KUBE_RELEASE_URL"), officialReleases)
		url := fmt.Sprintf("%s/v%s/bin/%s/%s/%s",
			strings.TrimSuffix(base, "/"), version, runtime.GOOS, runtime.GOARCH, program)
		return Cached(ctx, "release/"+program+"-"+version, func(dir string) error {
			if err := os.Mkdir(dir, 0o755); err != nil {
				return err
			}
			return downloadVerified(ctx, url, filepath.Join(dir, program))
		})
	}
}

// downloadVerified makes the file executable only once its checksum is right.
func downloadVerified(ctx context.Context, url, path string) error {
	var published bytes.Buffer
	if err := download(ctx, url+".sha256", &published); err != nil {
		return err
	}
	want, _, _ := strings.Cut(strings.TrimSpace(published.String()), " ")
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	hash := sha256.New()
	if err := errors.Join(download(ctx, url, io.MultiWriter(file, hash)), file.Close()); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != want {
		return fmt.Errorf("%s has checksum %s, but %.64q is published", url, got, want)
	}
	return os.Chmod(path, 0o755)
}

func download(ctx context.Context, url string, to io.Writer) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", url, resp.Status)
	}
	if _, err := io.Copy(to, resp.Body); err != nil {
		return fmt.Errorf("GET %s: %w", url, err)
	}
	return nil
}
