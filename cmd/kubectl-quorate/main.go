// Command kubectl-quorate is the kubectl plugin for QuorumSets and QuorumGuards.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/wire"
	"quorate.dev/quorate/pkg/tolerant"
)

// The exit codes beside 0.
const (
	exitFailed     = 1
	exitUnreadable = 2
)

// softMemoryLimit has garbage collected early, so that the largest input fits in 1 GiB.
const softMemoryLimit = 640 << 20

// plugin is what the commands share.
type plugin struct {
	genericiooptions.IOStreams
	flags *genericclioptions.ConfigFlags
}

// unreadableError is input that could not be understood, as opposed to input that is wrong.
type unreadableError struct{ error }

// errReported fails a command that has said why already.
var errReported = errors.New("reported")

func main() {
	debug.SetMemoryLimit(softMemoryLimit)
	wire.SilenceStandardLog()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:], genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}

func run(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	p := &plugin{IOStreams: streams, flags: genericclioptions.NewConfigFlags(true)}
	understood := false
	root := p.rootCommand()
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmd.ValidateRequiredFlags()
		understood = err == nil
		return err
	}
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	_, isUnreadable := errors.AsType[unreadableError](err)
	switch {
	case err == nil:
		return 0
	case !understood:
		fmt.Fprintf(p.ErrOut, "error: %v\nSee '%s --help'.\n", err, command.CommandPath())
		return exitUnreadable
	case isUnreadable:
		fmt.Fprintln(p.ErrOut, "error:", err)
		return exitUnreadable
	case !errors.Is(err, errReported):
		fmt.Fprintln(p.ErrOut, "error:", err)
	}
	return exitFailed
}

// connect reaches the namespace of the flags, or of the kubeconfig's context.
func (p *plugin) connect() (*live.Namespace, error) {
	namespace, _, err := p.flags.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, err
	}
	return p.connectTo(namespace)
}

func (p *plugin) connectTo(namespace string) (*live.Namespace, error) {
	config, err := p.flags.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	config.QPS = 50
	config.Burst = 300
	config.WarningHandler = rest.NewWarningWriter(p.ErrOut, rest.WarningWriterOptions{Deduplicate: true})
	kube, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	quorate, err := tolerant.NewClientset(config)
	return &live.Namespace{Name: namespace, Config: config, Kube: kube, Quorate: quorate}, err
}

// namespaceOf reaches the namespace into which an object of a file would go.
func (p *plugin) namespaceOf(object metav1.Object) (*live.Namespace, error) {
	flag := *p.flags.Namespace
	own := object.GetNamespace()
	switch {
	case own == "":
		return p.connect()
	case flag != "" && flag != own:
		return nil, fmt.Errorf("%s is in namespace %s, and --namespace is %s; leave out one of them",
			object.GetName(), own, flag)
	}
	return p.connectTo(own)
}

func (p *plugin) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "kubectl-quorate",
		Short:         "Inspect, preview and operate QuorumSets and QuorumGuards",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl quorate"},
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(p.In)
	root.SetOut(p.Out)
	root.SetErr(p.ErrOut)
	p.flags.AddFlags(root.PersistentFlags())
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Look:", []*cobra.Command{
			p.auditCommand(), p.statusCommand(), p.timelineCommand(), p.diagnoseCommand(),
			p.planCommand(), p.validateCommand(), p.probeCommand(), p.historyCommand(),
		}},
		{"Operate:", []*cobra.Command{
			p.restartCommand(), p.pauseCommand(), p.resumeCommand(), p.suspendCommand(), p.undoCommand(),
			p.moveCommand(), p.rebalanceCommand(), p.replaceCommand(), p.forgetCommand(), p.forceCommand(),
		}},
		{"Recover:", []*cobra.Command{p.recoverCommand(), p.restoreCommand()}},
		{"Start and stop using Quorate:",
			[]*cobra.Command{p.guardCommand(), p.convertCommand(), p.adoptCommand(), p.releaseCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(p.versionCommand())
	return root
}

func (p *plugin) versionCommand() *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Show the plugin's version",
		Example: "  kubectl quorate version -o json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			v := struct {
				Version  string `json:"version"`
				API      string `json:"api"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{"unknown", v1alpha1.SchemeGroupVersion.String(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			if info, ok := debug.ReadBuildInfo(); ok {
				v.Version = info.Main.Version
			}
			return show(p, output, v, func() {
				fmt.Fprintf(p.Out, "kubectl-quorate %s for %s (%s, %s)\n", v.Version, v.API, v.Go, v.Platform)
			})
		},
	}
	output.addTo(cmd)
	return cmd
}
