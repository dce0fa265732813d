package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/manifest"
)

var extensions = []string{"yaml", "yml", "json"}

func addFilesFlag(cmd *cobra.Command, files *[]string) {
	cmd.Flags().StringArrayVarP(files, "filename", "f", nil, "a file or directory of manifests, or - for standard input; may be repeated")
	cobra.CheckErr(cmd.MarkFlagFilename("filename", extensions...))
}

func (p *plugin) read(names ...string) (all manifest.Stream, err error) {
	for _, name := range names {
		stream, err := p.readOne(name)
		if err != nil {
			return nil, unreadableError{err}
		}
		all = append(all, stream...)
	}
	return all, nil
}

func (p *plugin) readOne(name string) (manifest.Stream, error) {
	if name == "-" {
		return manifest.Read(p.In, "standard input")
	}
	if entries, err := os.ReadDir(name); err == nil {
		var names []string
		for _, entry := range entries {
			if !entry.IsDir() && slices.Contains(extensions, strings.TrimPrefix(filepath.Ext(entry.Name()), ".")) {
				names = append(names, filepath.Join(name, entry.Name()))
			}
		}
		return p.read(names...)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return manifest.Read(file, name)
}

// readBaselines reads the value of --from, which may be empty.
func (p *plugin) readBaselines(from string, files []string) (manifest.Stream, error) {
	switch {
	case from == "":
		return nil, nil
	case from == "-" && slices.Contains(files, "-"):
		return nil, unreadableError{errors.New("only one of -f and --from can be standard input")}
	}
	return p.read(from)
}
