package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/hack/cluster/install"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/load"
)

const (
	namespace = metav1.NamespaceDefault
	rolledOut = "rollout status statefulset/etcd --timeout=3m"
	watch     = "quorate status etcd --watch --timeout=3m"
)

//go:embed etcd.yaml
var manifest string

type demo struct {
	*cluster.Cluster
	edits int
	// runs has the writes during each rollout, on real nodes.
	runs []run
}

func (d *demo) tell(ctx context.Context) error {
	for _, step := range []struct {
		title string
		run   func(context.Context) error
	}{
		{"A plain StatefulSet: etcd in three zones, with a budget", d.create},
		{"The audit needs nothing installed", d.audit},
		{"What it predicts: a rollout that lands during a drain", d.seeOutage},
		{"Install Quorate, and guard the StatefulSet as it is", d.guard},
		{"The same rollout now waits for the drained member", d.seeNoOutage},
		{"A plain delete during a drain, which no budget would stop, is refused", d.seeRefusal},
		{"More memory and a new label restart nothing", d.resize},
	} {
		fmt.Printf("\n== %s\n", step.title)
		if err := step.run(ctx); err != nil {
			return err
		}
	}
	return nil
}

// braces finds the arguments that a shell would need quotes around.
var braces = regexp.MustCompile(`\S*\{\S*`)

// show runs kubectl commands in the open.
func (d *demo) show(ctx context.Context, commands ...string) error {
	for _, line := range commands {
		fmt.Println("$ kubectl", braces.ReplaceAllString(line, "'$0'"))
		command := d.Kubectl(ctx, strings.Fields(line)...)
		command.Dir = d.Dir
		command.Stdout = os.Stdout
		command.Stderr = os.Stderr
		if err := command.Run(); err != nil {
			return fmt.Errorf("kubectl %s: %w", line, err)
		}
	}
	return nil
}

func (d *demo) create(ctx context.Context) error {
	if err := os.WriteFile(filepath.Join(d.Dir, "etcd.yaml"), []byte(manifest), 0o644); err != nil {
		return err
	}
	if err := framework.InstallPlugin(ctx, d.Cluster); err != nil {
		return err
	}
	return d.show(ctx, "apply -f etcd.yaml", rolledOut)
}

// findings are what the audit says of the StatefulSet.
func (d *demo) findings(ctx context.Context) (string, error) {
	out, err := d.Kubectl(ctx, "quorate", "audit", "-o", "json").Output()
	return string(out), errors.Join(err, d.show(ctx, "quorate audit"))
}

func (d *demo) audit(ctx context.Context) error {
	found, err := d.findings(ctx)
	return cmp.Or(err, framework.Unless(strings.Contains(found, "RolloutIgnoresBudget"), "the audit predicts no outage"))
}

func (d *demo) seeOutage(ctx context.Context) error {
	// Kubernetes takes the highest ordinal first, whatever has become of the others.
	down, err := d.changeDuringDrain(ctx, "A StatefulSet with a budget",
		"wait statefulset/etcd --for=jsonpath={.status.updatedReplicas}=1 --timeout=3m", rolledOut)
	return cmp.Or(err, framework.Unless(down > 1, "there was no outage"))
}

func (d *demo) guard(ctx context.Context) error {
	if err := install.Quorate(ctx, d.Cluster, d.Kind, framework.Root()); err != nil {
		return err
	}
	guard := "quorate guard statefulset/etcd --profile etcd"
	if d.Kind == cluster.Real {
		guard += " --driver"
	}
	if err := d.withNoRestart(ctx, guard, watch); err != nil {
		return err
	}
	found, err := d.findings(ctx)
	return cmp.Or(err, framework.Unless(!strings.Contains(found, `"code"`), "the audit still has findings"))
}

func (d *demo) seeNoOutage(ctx context.Context) error {
	down, err := d.changeDuringDrain(ctx, "The same under a guard",
		"wait quorumguard/etcd --for=jsonpath={.status.updatedReplicas}=1 --timeout=3m", rolledOut, watch)
	return cmp.Or(err, framework.Unless(down == 1, "the rollout was not safe"))
}

// seeRefusal keeps one member out with a drain, so that it cannot be back before the delete of another.
func (d *demo) seeRefusal(ctx context.Context) error {
	zone, err := d.zoneOf(ctx, "etcd-0")
	if err != nil {
		return err
	}
	if err := d.show(ctx, "drain "+zone, "wait quorumguard/etcd --for=condition=Degraded --timeout=3m"); err != nil {
		return err
	}
	refused := d.show(ctx, "delete pod etcd-1 --wait=false") != nil
	return cmp.Or(d.show(ctx, "uncordon "+zone, watch), framework.Unless(refused, "a second member was deleted"))
}

// zoneOf is the flag that selects the nodes in a pod's zone.
func (d *demo) zoneOf(ctx context.Context, name string) (string, error) {
	pod, err := d.Client.CoreV1().Pods(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	node, err := d.Client.CoreV1().Nodes().Get(ctx, pod.Spec.NodeName, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	return "-l " + corev1.LabelTopologyZone + "=" + node.Labels[corev1.LabelTopologyZone], nil
}

func (d *demo) resize(ctx context.Context) error {
	return d.withNoRestart(ctx, "set resources statefulset/etcd --limits=memory=384Mi",
		`patch statefulset etcd -p {"spec":{"template":{"metadata":{"labels":{"tier":"data"}}}}}`, watch, "get pods -L tier")
}

func (d *demo) withNoRestart(ctx context.Context, commands ...string) error {
	_, history, err := framework.WatchPods(ctx, d.Client, namespace, "etcd")
	if err != nil {
		return err
	}
	return cmp.Or(d.show(ctx, commands...), framework.Unless(history.MostDown() == 0, "a member was restarted"))
}

// changeDuringDrain drains the zone of etcd-0, changes the template, and gives the zone
// back once the change has had its effect. It returns the most members that were down at once.
func (d *demo) changeDuringDrain(ctx context.Context, title, tookEffect string, finished ...string) (int, error) {
	_, history, err := framework.WatchPods(ctx, d.Client, namespace, "etcd")
	if err != nil {
		return 0, err
	}
	zone, err := d.zoneOf(ctx, "etcd-0")
	if err != nil {
		return 0, err
	}
	var writer *load.Writer
	if d.Kind == cluster.Real {
		writer = load.Start(ctx, load.NewEtcd(nil), load.Hosts("etcd", namespace, 3)...)
	}
	d.edits++
	commands := []string{
		"drain " + zone, fmt.Sprint("set env statefulset/etcd EDIT=", d.edits), tookEffect, "get pods", "uncordon " + zone,
	}
	if err := d.show(ctx, append(commands, finished...)...); err != nil {
		return 0, err
	}
	fmt.Printf("\nMost members down at once: %d of 3.\n", history.MostDown())
	if writer != nil {
		gap, err := writer.Finish(ctx)
		if err != nil {
			return 0, err
		}
		fmt.Printf("Longest time with no write acknowledged: %s. Of %d that were, none is lost.\n",
			gap.Round(time.Millisecond), writer.Acknowledged())
		d.runs = append(d.runs, run{title: title, times: writer.Times(), gap: gap})
	}
	return history.MostDown(), nil
}
