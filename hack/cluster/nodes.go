package cluster

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/hack/cluster/internal/simpod"
)

// nodeName and nodeLabels count nodes from 1.
func nodeName(number int) string { return fmt.Sprint("node", number) }

func (c *Cluster) nodeLabels(number int) map[string]string {
	if c.opts.Zones < 0 {
		return nil
	}
	return map[string]string{corev1.LabelTopologyZone: fmt.Sprintf("zone-%c", 'a'+(number-1)%c.opts.Zones)}
}

// awaitNode waits for the Ready condition, and for the taints that follow it,
// which are what the scheduler goes by.
func (c *Cluster) awaitNode(ctx context.Context, name string, ready bool) error {
	return c.await(ctx, "node "+name, func(ctx context.Context) error {
		node, err := c.internal.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		tainted := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
			return t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable
		})
		if simpod.NodeReady(node) != ready || tainted == ready {
			return fmt.Errorf("ready is %t and taints are %v", simpod.NodeReady(node), node.Spec.Taints)
		}
		return nil
	})
}
