// Command image builds the controller's image into a file, with no daemon. It
// runs from the root of the checkout.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"quorate.dev/quorate/hack/cluster/image"
)

func main() {
	name := flag.String("name", image.ControllerName, "the image's name and tag")
	output := flag.String("output", "bin/quorate-controller.tar", "the file to write")
	flag.StringVar(&image.Architecture, "arch", image.Architecture, "the architecture, such as arm64")
	flag.Parse()
	if err := image.Controller(".", *name).Write(context.Background(), *output); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s holds %s\n", *output, *name)
}
