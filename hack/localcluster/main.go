// Command localcluster starts a local cluster, installs Quorate on it, runs
// commands against it and removes it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/hack/cluster/image"
	"quorate.dev/quorate/hack/cluster/install"
)

const usage = `Usage:
  localcluster up [--real | --simulated] [--nodes N] [--zones N] [--version X.Y.Z]
  localcluster install [--dir DIR]
  localcluster run [--dir DIR] -- COMMAND [ARG...]
  localcluster down [--dir DIR]

up uses real nodes where it can. install builds the checkout that it is run in,
and can be run again to upgrade. --dir chooses among several clusters.
`

func main() {
	commands := map[string]func(*pflag.FlagSet, []string) error{
		"up":      up,
		"install": installQuorate,
		"run":     run,
		"down":    down,
	}
	if len(os.Args) < 2 || commands[os.Args[1]] == nil {
		fmt.Fprint(os.Stderr, usage)
		os.Exit(2)
	}
	flags := pflag.NewFlagSet(os.Args[1], pflag.ExitOnError)
	flags.SetInterspersed(false)
	if err := commands[os.Args[1]](flags, os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "localcluster:", err)
		os.Exit(1)
	}
}

func up(flags *pflag.FlagSet, args []string) error {
	opts := cluster.Options{Keep: true, Images: []image.Recipe{image.Etcd}}
	wantReal := flags.Bool("real", false, "run a kubelet and containerd for each node; needs root on Linux")
	wantSimulated := flags.Bool("simulated", false, "simulate the nodes; needs no privileges")
	flags.IntVar(&opts.Nodes, "nodes", 6, "number of nodes")
	flags.IntVar(&opts.Zones, "zones", 3, "number of zones")
	flags.StringVar(&opts.Version, "version", cluster.DefaultVersion, "Kubernetes version")
	if err := parseFlagsOnly(flags, args); err != nil {
		return err
	}
	if *wantReal && *wantSimulated {
		return errors.New("choose one of --real and --simulated")
	}
	if *wantReal || (!*wantSimulated && cluster.RealSupported() == nil) {
		opts.Kind = cluster.Real
	}
	// To Options, zero means the default.
	for _, count := range []*int{&opts.Nodes, &opts.Zones} {
		if *count == 0 {
			*count = -1
		}
	}
	os.Exit(cluster.Main(opts, func(context.Context, *cluster.Cluster) int { return 0 }))
	return nil
}

func installQuorate(flags *pflag.FlagSet, args []string) error {
	dir := flags.String("dir", "", "the cluster's directory")
	if err := parseFlagsOnly(flags, args); err != nil {
		return err
	}
	kept, err := find(*dir)
	if err != nil {
		return err
	}
	root, err := checkout()
	if err != nil {
		return err
	}
	began := time.Now()
	if err := install.Quorate(context.Background(), kept, kept.Kind, root); err != nil {
		return err
	}
	took := time.Since(began).Seconds()
	fmt.Fprintf(os.Stderr, "Quorate runs in quorate-system after %.1f s, and its policy and webhook take effect.\n", took)
	return nil
}

// checkout finds the root of Quorate's source, at or above the working directory.
func checkout() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "cmd", "quorate-controller")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("run install inside a checkout of Quorate")
}

func run(flags *pflag.FlagSet, args []string) error {
	dir := flags.String("dir", "", "the cluster's directory")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() == 0 {
		return errors.New("run needs a command, as in: localcluster run -- kubectl get nodes")
	}
	kept, err := find(*dir)
	if err != nil {
		return err
	}
	cmd, err := kept.Command(context.Background(), flags.Args()...)
	if err != nil {
		return err
	}
	// Replacing this process gives the command the terminal, signals and exit code.
	return syscall.Exec(cmd.Path, cmd.Args, cmd.Environ())
}

func down(flags *pflag.FlagSet, args []string) error {
	dir := flags.String("dir", "", "the cluster's directory")
	if err := parseFlagsOnly(flags, args); err != nil {
		return err
	}
	kept, err := find(*dir)
	if err != nil {
		return err
	}
	return kept.Down()
}

func parseFlagsOnly(flags *pflag.FlagSet, args []string) error {
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("%s takes only flags, not %q", flags.Name(), flags.Arg(0))
	}
	return nil
}

// find returns the cluster in dir, or with no dir the only one there is.
func find(dir string) (cluster.Kept, error) {
	all, err := cluster.ListKept()
	if err != nil {
		return cluster.Kept{}, err
	}
	if len(all) == 0 {
		return cluster.Kept{}, errors.New("no cluster is up")
	}
	if dir == "" && len(all) == 1 {
		return all[0], nil
	}
	var dirs []string
	for _, kept := range all {
		if kept.Dir == filepath.Clean(dir) {
			return kept, nil
		}
		dirs = append(dirs, kept.Dir)
	}
	return cluster.Kept{}, fmt.Errorf("--dir must be one of: %s", strings.Join(dirs, ", "))
}
