package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/load"
)

const namespace, watch = metav1.NamespaceDefault, "quorate status etcd --watch --timeout=3m"

//go:embed etcd.yaml
var manifest string

type demo struct {
	*cluster.Cluster
	manifest string
	pods     framework.Pods
	history  *framework.History
	writer   *load.Writer
}

func tell(ctx context.Context, c *cluster.Cluster) error {
	d := &demo{Cluster: c, manifest: manifest}
	for _, step := range []struct {
		title string
		run   func(context.Context) error
	}{
		{"Start the controller", d.startController},
		{"Create a three-member etcd, each member in its own zone", d.create},
		{"More memory and a new label restart nothing", d.resize},
		{"The budget spares one member, and refuses a second eviction", d.evictTwo},
		{"A rollout that lands during a drain waits for the drained member", d.changeDuringDrain},
		{"The zone returns, and the rollout takes one member at a time", d.finishRollout},
	} {
		fmt.Printf("\n== %s\n", step.title)
		if err := step.run(ctx); err != nil {
			return err
		}
	}
	return nil
}

// show runs kubectl commands in the open.
func (d *demo) show(ctx context.Context, commands ...string) error {
	for _, line := range commands {
		fmt.Println("$ kubectl", line)
		command := d.Kubectl(ctx, strings.Fields(line)...)
		command.Dir, command.Stdout, command.Stderr = d.Dir, os.Stdout, os.Stderr
		if err := command.Run(); err != nil {
			return fmt.Errorf("kubectl %s: %w", line, err)
		}
	}
	return nil
}

func (d *demo) startController(ctx context.Context) error {
	if err := errors.Join(framework.InstallCRD(ctx, d.Cluster), framework.InstallPlugin(ctx, d.Cluster)); err != nil {
		return err
	}
	binary, err := framework.Build(ctx, d.Cluster, controller.Name)
	if err != nil {
		return err
	}
	process, err := d.Start(controller.Name, binary)
	if err == nil {
		fmt.Println("Its log is", process.LogPath)
	}
	return err
}

func (d *demo) create(ctx context.Context) (err error) {
	if err := errors.Join(d.save(), d.show(ctx, "apply -f etcd.yaml", watch)); err != nil {
		return err
	}
	if d.Kind == cluster.Real {
		d.writer = load.Start(ctx, load.NewEtcd(nil), load.Hosts("etcd", namespace, 3)...)
	}
	d.pods, d.history, err = framework.WatchPods(ctx, d.Client, namespace, "etcd")
	return errors.Join(err, d.checkZones(ctx))
}

// change edits a copy of the manifest, previews it and applies it.
func (d *demo) change(ctx context.Context, edits ...string) error {
	d.manifest = strings.NewReplacer(edits...).Replace(d.manifest)
	return errors.Join(d.save(), d.show(ctx, "quorate plan -f etcd.yaml", "apply -f etcd.yaml"))
}

func (d *demo) save() error {
	return os.WriteFile(filepath.Join(d.Dir, "etcd.yaml"), []byte(d.manifest), 0o644)
}

func (d *demo) resize(ctx context.Context) error {
	err := errors.Join(d.change(ctx, "256Mi", "384Mi", " labels: {app: etcd", " labels: {tier: data, app: etcd"), d.show(ctx, watch))
	return errors.Join(err, framework.Unless(d.history.MostDown() == 0, "a member was restarted"))
}

func (d *demo) checkZones(ctx context.Context) error {
	zones := sets.New[string]()
	for _, pod := range d.pods {
		node, err := d.Client.CoreV1().Nodes().Get(ctx, pod.Spec.NodeName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		zones.Insert(node.Labels[corev1.LabelTopologyZone])
	}
	return framework.Unless(len(zones) == 3, "the members are in %v", sets.List(zones))
}

func (d *demo) firstZone() string {
	return corev1.LabelTopologyZone + "=" + d.pods["etcd-0"].Labels[v1alpha1.LabelDomain]
}

func (d *demo) evictTwo(ctx context.Context) error {
	if err := d.show(ctx, "wait pdb/etcd-quorate --for=jsonpath={.status.disruptionsAllowed}=1", "get pdb", "drain -l "+d.firstZone()); err != nil {
		return err
	}
	err := controller.EvictThrough(d.Client)(ctx, d.pods["etcd-1"])
	fmt.Println("Evicting etcd-1 as well:", err)
	return framework.Unless(apierrors.IsTooManyRequests(err), "the second eviction was not refused")
}

func (d *demo) changeDuringDrain(ctx context.Context) error {
	return errors.Join(d.change(ctx, "- --data-dir", "- --log-level=warn\n        - --data-dir"),
		d.show(ctx, "wait qs/etcd --for=condition=Degraded --timeout=3m", "quorate status etcd"))
}

func (d *demo) finishRollout(ctx context.Context) error {
	if err := d.show(ctx, "uncordon -l "+d.firstZone(), watch); err != nil {
		return err
	}
	down, recreated := d.history.MostDown(), sets.New(d.history.Created()...)
	fmt.Printf("\nMembers restarted: %d. Most down at once: %d.\n", len(recreated), down)
	if down != 1 || len(recreated) != 3 {
		return errors.New("the rollout was not safe and complete")
	}
	if d.writer == nil {
		return nil
	}
	gap, err := d.writer.Finish(ctx)
	if err == nil {
		fmt.Printf("Writes acknowledged meanwhile: %d, none lost. Longest gap: %s.\n", d.writer.Acknowledged(), gap.Round(time.Millisecond))
	}
	return err
}
