// Command bench compares Quorate with the StatefulSet controller on simulated
// nodes. Each trial runs in a process of its own, on a fresh cluster.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"
	clientrest "k8s.io/client-go/rest"

	"quorate.dev/quorate/hack/cluster"
)

// trialVariable holds, in a child process, the file with its trial.
const trialVariable = "QUORATE_BENCH_TRIAL"

func main() {
	if path := os.Getenv(trialVariable); path != "" {
		os.Exit(child(path))
	}
	sizes := pflag.IntSlice("sets", []int{100, 1000}, "the numbers of sets of three")
	stockUpTo := pflag.Int("stock-up-to", 100, "the most sets to run the stock baseline on; it takes over a second a set")
	namespaces := pflag.Int("namespaces", 0, "the namespaces to deal the sets to; default: one for every ten sets")
	crowded := pflag.Int("one-namespace", 300, "the sets of the worst case, which share one namespace, or 0")
	large := pflag.Int("large", 300, "the members of the one large set, or 0")
	unrelated := pflag.Int("unrelated", 20000, "the pods to add beside the most sets, or 0")
	drivers := pflag.Int("drivers", 300, "the sets to observe with a driver, or 0")
	webhook := pflag.Bool("webhook", true, "time the webhook and a drain beside the most guards")
	phaseCount := pflag.Int("phases", len(phases), "how many of create, roll and label to run")
	only := pflag.StringSlice("only", nil, "run only these of stock, tuned, quorate and guard")
	profiles := pflag.String("profiles", "",
		"an absolute directory for CPU and heap profiles of Quorate and the API server")
	pflag.Parse()

	var trials []trial
	for _, sets := range *sizes {
		for _, which := range []contender{stock, tuned, quorate, guard} {
			t := trial{Contender: which, Sets: sets, Members: 3, Namespaces: cmp.Or(*namespaces, max(sets/10, 1))}
			if which == quorate && sets == slices.Max(*sizes) {
				t.Unrelated = *unrelated
			}
			t.Webhook = which == guard && sets == slices.Max(*sizes) && *webhook
			if which != stock || sets <= *stockUpTo {
				trials = append(trials, t)
			}
		}
	}
	trials = append(trials,
		trial{Contender: tuned, Sets: *crowded, Members: 3, Namespaces: 1},
		trial{Contender: quorate, Sets: *crowded, Members: 3, Namespaces: 1},
		trial{Contender: quorate, Sets: 1, Members: *large, Namespaces: 1},
		trial{Contender: quorate, Sets: *drivers, Members: 3, Namespaces: max(*drivers/10, 1), Drivers: true})
	var done []trial
	for _, t := range trials {
		if t.Sets*t.Members == 0 || (len(*only) > 0 && !slices.Contains(*only, string(t.Contender))) {
			continue
		}
		t.Profiles = *profiles
		t.Phases = max(1, min(*phaseCount, len(phases)))
		log.Printf("Running %s on %s", t.Contender, t.size())
		err := spawn(&t)
		done = append(done, t)
		if err != nil {
			report(os.Stdout, done)
			log.Fatal(err)
		}
	}
	report(os.Stdout, done)
}

func spawn(t *trial) error {
	dir, err := os.MkdirTemp("", "quorate-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, "trial.json")
	if err := t.save(path); err != nil {
		return err
	}
	command := exec.CommandContext(context.Background(), os.Args[0])
	command.Env = append(os.Environ(), trialVariable+"="+path)
	command.Stdout = os.Stderr
	command.Stderr = os.Stderr
	return errors.Join(command.Run(), t.load(path))
}

func child(path string) int {
	// Each edit is answered with a warning that says what it will restart.
	clientrest.SetDefaultWarningHandler(clientrest.NoWarnings{})
	opts := cluster.Options{
		Nodes:                 30,
		Audit:                 true,
		LoopbackPods:          true,
		ControllerManagerArgs: []string{"--controllers=*,-statefulset"},
	}
	return cluster.Main(opts, func(ctx context.Context, c *cluster.Cluster) int {
		var t trial
		err := t.load(path)
		if err == nil {
			// What was measured before a failure is kept.
			err = errors.Join(t.run(ctx, c), t.save(path))
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
		return 0
	})
}

func (t *trial) save(path string) error {
	data, err := json.Marshal(t)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

func (t *trial) load(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, t)
}
