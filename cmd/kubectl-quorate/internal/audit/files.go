package audit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/apiserver"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/manifest"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/systems"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// Files is the inventory of some manifests, with what was wrong in them.
type Files struct {
	Inventory
	// Warnings are about objects that count all the same.
	Warnings []string
	// Errors are about objects that were left out, that say two things, or that Kubernetes would refuse.
	Errors []error
	// namespace is that of objects which name none.
	namespace  string
	hasBudgets bool
	// unrendered names the objects from which a controller would render manifests.
	unrendered []string
}

// FromObjects takes stock of manifests. Of two with one name the later counts, as it would when applied.
func FromObjects(objects []*manifest.Object, namespace string) *Files {
	f := &Files{Inventory: Inventory{FromFiles: true, Sources: map[cache.ObjectName]string{}}, namespace: namespace}
	applied, _ := manifest.Applied(objects, namespace)
	for _, o := range applied {
		f.add(o)
	}
	f.Unread = Unread{}
	f.Config = f.Unread.noting(systems.InFiles(applied, namespace), f.StatefulSets)
	if len(f.unrendered) > 0 {
		f.Warnings = append(f.Warnings,
			"what "+listed(f.unrendered)+" would install is not in the files; audit the cluster for that")
	}
	if !f.hasBudgets && slices.ContainsFunc(f.StatefulSets, isExported) {
		f.Unseen.ExportedBudgets = "the files hold live objects from a cluster, and no PodDisruptionBudget"
	}
	f.limitPods()
	// A chart's test hooks are Pods too, but they are on no node.
	f.Pods = where(f.Pods, func(p *corev1.Pod) bool { return p.Spec.NodeName != "" })
	switch {
	case len(f.Pods) == 0 && len(f.Nodes) == 0:
		f.Unseen.Pods = "the files hold no Nodes and no running Pods"
		f.Unseen.Nodes = f.Unseen.Pods
	case len(f.Pods) == 0:
		f.Unseen.Pods = "the files hold no running Pods"
	case len(f.Nodes) == 0:
		f.Unseen.Nodes = "the files hold no Nodes"
	}
	return f
}

// isExported reports whether a StatefulSet was read from a cluster.
func isExported(set *appsv1.StatefulSet) bool { return set.ResourceVersion != "" }

// maxPods is above the most that Kubernetes supports in one cluster.
const maxPods = 200_000

// limitPods leaves every workload out if they ask for more pods than an audit holds in memory.
func (f *Files) limitPods() {
	pods := 0
	for _, set := range f.StatefulSets {
		pods += int(ptr.Deref(set.Spec.Replicas, 1))
	}
	for _, d := range f.Deployments {
		pods += int(min(max(ptr.Deref(d.Spec.Replicas, 1), 0), maxReplicas))
	}
	if pods <= maxPods {
		return
	}
	err := fmt.Errorf("the workloads ask for %d pods, and an audit takes %d pods; give fewer files at a time", pods, maxPods)
	f.Errors = append(f.Errors, err)
	for _, set := range f.StatefulSets {
		f.Skipped = append(f.Skipped, Skipped{set.Namespace, set.Name, "there are too many pods"})
	}
	f.StatefulSets = nil
	f.Deployments = nil
}

func (f *Files) add(o *manifest.Object) {
	const reason = "%s cannot be read"
	switch kind := o.GroupVersionKind().GroupKind(); kind.String() {
	case "StatefulSet.apps":
		f.addStatefulSet(o)
	case "HelmRelease.helm.toolkit.fluxcd.io", "HelmChart.helm.cattle.io", "Application.argoproj.io",
		"ApplicationSet.argoproj.io", "Kustomization.kustomize.config.k8s.io", "Template.template.openshift.io":
		f.unrendered = append(f.unrendered, strings.TrimSpace(kind.Kind+" "+o.GetName()))
	case "PodDisruptionBudget.policy":
		f.hasBudgets = true
		if !collect(f, o, &f.Budgets, apiserver.CheckBudget) {
			f.Unseen.Budgets = fmt.Sprintf(reason, o)
		} else if o.GroupVersionKind().Version == "v1beta1" {
			f.Warnings = append(f.Warnings,
				fmt.Sprintf("%s: Kubernetes has not served policy/v1beta1 since 1.25; write policy/v1", o))
			if b := f.Budgets[len(f.Budgets)-1]; selectsAll(b) {
				b.Spec.Selector = nil // In that version, an empty selector selects nothing.
			}
		}
	case v1alpha1.QuorumGuardKind.GroupKind().String():
		if !collect(f, o, &f.Guards, nil) {
			f.Unseen.Guards = fmt.Sprintf(reason, o)
			f.Unseen.Budgets = f.Unseen.Guards
		}
	case "Deployment.apps":
		// It only adds pods to a budget, so its faults are not the audit's to report.
		if d, _ := manifest.DecodeFields[appsv1.Deployment](o.Object, nil); d != nil {
			d.Namespace = cmp.Or(d.Namespace, f.namespace)
			f.Deployments = append(f.Deployments, d)
		}
	case "Pod":
		collect(f, o, &f.Pods, nil)
	case "Node":
		collect(f, o, &f.Nodes, nil)
	default:
		f.passOver(o)
	}
}

// passOver says so if an object may be a StatefulSet or a budget after all.
func (f *Files) passOver(o *manifest.Object) {
	const reads = "the audit reads StatefulSet in apps/v1 and PodDisruptionBudget in policy/v1"
	kind := o.GroupVersionKind()
	name := strings.ToLower(kind.Kind)
	isAlike := strings.HasPrefix(name, "statefulset") || strings.HasPrefix(name, "poddisruptionbudget")
	isMisspelt := kind.Group == appsv1.GroupName &&
		!slices.Contains([]string{"DaemonSet", "ReplicaSet", "ControllerRevision"}, kind.Kind)
	switch {
	case isAlike && strings.Contains(kind.Group, "."): // The group of a custom resource has a dot.
		f.Warnings = append(f.Warnings, fmt.Sprintf("%s is passed over: %s, and this is in %s", o, reads, o.GetAPIVersion()))
	case isAlike || isMisspelt:
		f.Errors = append(f.Errors, fmt.Errorf("%s: Kubernetes has no such kind in %s; %s", o, o.GetAPIVersion(), reads))
	}
}

// addStatefulSet also takes one that Kubernetes would refuse, so that its findings show beside the error.
func (f *Files) addStatefulSet(o *manifest.Object) {
	name := cache.NewObjectName(cmp.Or(o.GetNamespace(), f.namespace), o.GetName())
	f.Sources[name] = o.Source()
	if !collect(f, o, &f.StatefulSets, checkStatefulSet) {
		f.Skipped = append(f.Skipped, Skipped{name.Namespace, name.Name, "it cannot be read"})
		return
	}
	set := f.StatefulSets[len(f.StatefulSets)-1]
	if version := o.GetAPIVersion(); version != appsv1.SchemeGroupVersion.String() {
		f.Errors = append(f.Errors, fmt.Errorf("%s: Kubernetes does not serve %s; write apps/v1", o, version))
		return
	}
	for _, err := range apiserver.ValidateStatefulSet(set) {
		f.Errors = append(f.Errors, fmt.Errorf("%s: Kubernetes would refuse it: %w", o, err))
	}
}

// collect adds an object to a list, and reports false if it does not decode or fails its check.
func collect[T any, P interface {
	*T
	metav1.Object
}](f *Files, o *manifest.Object, list *[]P, check func(P) error) bool {
	typed, errs := manifest.Decode[T](o)
	if typed != nil && check != nil {
		if err := check(typed); err != nil {
			typed = nil
			errs = append(errs, err)
		}
	}
	for _, err := range errs {
		err = fmt.Errorf("%s: %w", o, err)
		if typed == nil || manifest.IsAmbiguous(err) {
			f.Errors = append(f.Errors, err)
		} else {
			f.Warnings = append(f.Warnings, err.Error())
		}
	}
	if typed != nil {
		P(typed).SetNamespace(cmp.Or(o.GetNamespace(), f.namespace))
		*list = append(*list, typed)
	}
	return typed != nil
}

func checkStatefulSet(set *appsv1.StatefulSet) error {
	switch {
	case set.Name == "":
		return errors.New("metadata.name: it is missing")
	case len(set.Spec.Template.Spec.Containers) == 0:
		return errors.New("spec.template.spec.containers: there are none; if this is a patch, audit the result of applying it")
	}
	return checkReplicas(set)
}
