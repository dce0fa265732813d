package main

import (
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// complete offers names, for a command's one argument, from the namespace's sets and guards.
func (p *plugin) complete(names func(*v1alpha1.QuorumSet) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) (found []string, _ cobra.ShellCompDirective) {
		if n, err := p.connect(); err == nil && len(args) == 0 {
			all, _ := everyTarget(cmd.Context(), n) // A completion has nowhere to show an error.
			for _, t := range all {
				found = append(found, names(t.set)...)
			}
		}
		return found, cobra.ShellCompDirectiveNoFileComp
	}
}

func setName(set *v1alpha1.QuorumSet) []string { return []string{set.Name} }

func memberNames(set *v1alpha1.QuorumSet) (names []string) {
	for _, m := range set.Status.Members {
		names = append(names, m.Name)
	}
	return names
}

func (p *plugin) completeStatefulSets(
	cmd *cobra.Command, args []string, _ string,
) (found []string, _ cobra.ShellCompDirective) {
	n, err := p.connect()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	if list, err := n.Kube.AppsV1().StatefulSets(n.Name).List(cmd.Context(), metav1.ListOptions{}); err == nil {
		for i := range list.Items {
			found = append(found, "statefulset/"+list.Items[i].Name)
		}
	}
	return found, cobra.ShellCompDirectiveNoFileComp
}
