package image

import (
	"archive/tar"
	"context"
	"debug/elf"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"quorate.dev/quorate/hack/cluster/fetch"
)

// A Content adds files to an image.
type Content func(ctx context.Context, files tree) error

// Text adds a file with the given text and permissions.
func Text(name, text string, mode fs.FileMode) Content {
	return func(_ context.Context, files tree) error {
		files.add(name, entry{Type: tar.TypeReg, Mode: int64(mode.Perm()), Text: text})
		return nil
	}
}

// Symlink adds a symbolic link.
func Symlink(name, target string) Content {
	return func(_ context.Context, files tree) error {
		files.add(name, link(target))
		return nil
	}
}

func link(target string) entry {
	return entry{Type: tar.TypeSymlink, Mode: 0o777, Link: target}
}

// Copy adds a file, or a directory with all that it holds. Links inside a
// directory stay links.
func Copy(name string, source fetch.Source) Content {
	return func(ctx context.Context, files tree) error {
		root, err := source(ctx)
		if err != nil {
			return err
		}
		if root, err = filepath.EvalSymlinks(root); err != nil {
			return err
		}
		return filepath.WalkDir(root, func(from string, d fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			to := path.Join(name, strings.TrimPrefix(from, root))
			switch {
			case d.IsDir():
				files.add(to, entry{Type: tar.TypeDir, Mode: 0o755})
				return nil
			case d.Type() == fs.ModeSymlink:
				target, err := os.Readlink(from)
				files.add(to, link(target))
				return err
			default:
				return files.copyFile(to, from)
			}
		})
	}
}

// Program adds an executable and the shared libraries that it needs. Libraries
// that the machine lacks are looked for in libraryDirs.
func Program(name string, source fetch.Source, libraryDirs ...fetch.Source) Content {
	return func(ctx context.Context, files tree) error {
		program, err := source(ctx)
		if err != nil {
			return err
		}
		if err := files.copyFile(name, program); err != nil {
			return err
		}
		loader, err := loaderOf(program)
		if err != nil || loader == "" {
			return err
		}
		// A program may name a loader and no library, and ldd then lists nothing.
		if err := files.copyFile(loader, loader); err != nil {
			return err
		}
		search := make([]string, len(libraryDirs))
		for i, dir := range libraryDirs {
			if search[i], err = dir(ctx); err != nil {
				return err
			}
		}
		return addLibraries(ctx, files, program, search)
	}
}

// loaderOf returns "" for a static program.
func loaderOf(program string) (string, error) {
	file, err := elf.Open(program)
	if err != nil {
		return "", fmt.Errorf("%s is not a Linux program: %w", program, err)
	}
	defer file.Close()
	i := slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	if i < 0 {
		return "", nil
	}
	name, err := io.ReadAll(file.Progs[i].Open())
	return strings.TrimRight(string(name), "\x00"), err
}

// addLibraries puts libraries in /usr/lib, which the loader searches with no
// configuration, and the loader itself where the program expects it.
func addLibraries(ctx context.Context, files tree, program string, search []string) error {
	ldd := exec.CommandContext(ctx, "ldd", program)
	ldd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+strings.Join(search, ":"))
	out, err := ldd.Output()
	if err != nil {
		return fmt.Errorf("ldd %s: %w", program, err)
	}
	for line := range strings.Lines(string(out)) {
		line, _, _ = strings.Cut(strings.TrimSpace(line), " (0x")
		name, from, resolved := strings.Cut(line, " => ")
		switch {
		case from == "not found":
			err = fmt.Errorf("%s needs %s, which is neither on this machine nor in %q", program, name, search)
		case path.IsAbs(name):
			err = files.copyFile(name, name)
		case resolved:
			err = files.copyFile("/usr/lib/"+name, from)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Shell adds busybox with all its commands in /bin, and a /tmp.
func Shell() Content {
	return func(ctx context.Context, files tree) error {
		busybox, err := fetch.Busybox(ctx)
		if err != nil {
			return err
		}
		commands, err := exec.CommandContext(ctx, busybox, "--list").Output()
		if err != nil {
			return fmt.Errorf("busybox --list: %w", err)
		}
		for command := range strings.FieldsSeq(string(commands)) {
			files.add("/bin/"+command, link("busybox"))
		}
		files.add("/tmp", entry{Type: tar.TypeDir, Mode: 0o1777})
		return files.copyFile("/bin/busybox", busybox)
	}
}
