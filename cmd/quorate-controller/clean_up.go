package main

import (
	"cmp"
	"context"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/controller/uninstall"
	"quorate.dev/quorate/pkg/tolerant"
)

// terminationGrace is how long the controller's pod may run on after its deletion.
const terminationGrace = 30 * time.Second

// cleanUp is what --clean-up does in place of the controller's work.
func cleanUp(ctx context.Context, opts *options, config *rest.Config) error {
	kube, kubeErr := kubernetes.NewForConfig(protobuf(config))
	quorate, quorateErr := tolerant.NewClientset(config)
	if err := cmp.Or(kubeErr, quorateErr); err != nil {
		return err
	}
	job := uninstall.CleanUp{
		Kube:      kube,
		Quorate:   quorate,
		Namespace: opts.namespace,
		Patience:  terminationGrace + opts.leaseDuration,
	}
	if err := job.Run(ctx); err != nil {
		return err
	}
	klog.FromContext(ctx).Info("Cleaned up")
	return nil
}
