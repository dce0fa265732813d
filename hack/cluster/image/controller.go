package image

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"quorate.dev/quorate/hack/cluster/fetch"
)

// ControllerName is the image that manifests/install.yaml names.
const ControllerName = "quorate.local/quorate-controller:dev"

// ControllerBinary is where [Controller] leaves the program that it builds.
func ControllerBinary(root string) string {
	return filepath.Join(root, "bin", "image", "quorate-controller")
}

// BuildArgs has go build a program of cmd as it is released. gRPC's tracing pages
// use templates, which make the linker keep every method of every API type. The
// tag leaves them out, and with them two fifths of the controller.
func BuildArgs(output, program string) []string {
	return []string{"build", "-tags=grpcnotrace", "-ldflags=-s -w", "-o", output, "./cmd/" + program}
}

// Controller is the image that the Dockerfile describes, built from the
// checkout at root.
func Controller(root, name string) Recipe {
	binary := ControllerBinary(root)
	build := func(ctx context.Context) (string, error) {
		return binary, buildController(ctx, root, binary, "GOOS=linux", "GOARCH="+Architecture)
	}
	return Recipe{
		Name:       name,
		Contents:   []Content{Copy("/quorate-controller", fetch.Source(build))},
		Entrypoint: []string{"/quorate-controller"},
		User:       "65532:65532",
	}
}

// NativeController builds the checkout's controller for this machine, and returns its path.
func NativeController(ctx context.Context, root string) (string, error) {
	binary := filepath.Join(root, "bin", "native", "quorate-controller")
	return binary, buildController(ctx, root, binary)
}

func buildController(ctx context.Context, root, binary string, env ...string) error {
	command := exec.CommandContext(ctx, "go", BuildArgs(binary, "quorate-controller")...)
	command.Dir = root
	command.Env = slices.Concat(os.Environ(), []string{"CGO_ENABLED=0"}, env)
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("building the controller: %w: %s", err, out)
	}
	return nil
}
