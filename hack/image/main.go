// Command image builds the controller's image with no daemon, into a file or a
// registry. It runs from the root of the checkout.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"strings"

	"quorate.dev/quorate/hack/cluster/image"
)

func main() {
	name := flag.String("name", image.ControllerName, "the image's name and tag")
	output := flag.String("output", "bin/quorate-controller.tar", "the file to write")
	architectures := flag.String("arch", image.Architecture,
		"the architecture, such as arm64; with --push, several may be separated by commas")
	push := flag.Bool("push", false, "push the image, with the credentials of docker login")
	flag.Parse()
	if err := run(context.Background(), *name, *output, strings.Split(*architectures, ","), *push); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, name, output string, architectures []string, push bool) error {
	if len(architectures) > 1 && !push {
		return errors.New("a file holds one architecture; name one, or pass --push")
	}
	var files []string
	for _, architecture := range architectures {
		file := output
		image.Architecture = architecture
		if push {
			file = strings.TrimSuffix(output, ".tar") + "-" + architecture + ".tar"
		}
		if err := image.Controller(".", name).Write(ctx, file); err != nil {
			return err
		}
		fmt.Printf("%s holds %s\n", file, name)
		files = append(files, file)
	}
	if !push {
		return nil
	}
	return pushAll(ctx, name, files)
}
