package recovery

import (
	"cmp"
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/prober"
	"quorate.dev/quorate/pkg/controller/system/prober/probe"
)

const (
	// kubernetesPoll is for a wait on Kubernetes.
	kubernetesPoll = 250 * time.Millisecond
	// systemPoll is for a wait on the system, in which each try asks every member.
	systemPoll = time.Second
)

// checkSurvivor goes by the name that was chosen, so members that cannot be asked are no obstacle a second time.
func (p *Procedure) checkSurvivor(ctx context.Context) error {
	d, _, err := p.examine(ctx)
	if err == nil {
		_, err = d.Survivor(p.record.Source)
	}
	return err
}

// stop fences a member. Neither a StatefulSet nor Quorate starts a pod while its claim is being deleted, so that
// is what holds the member back, under any owner, and with no change that a GitOps tool would revert.
func (p *Procedure) stop(ctx context.Context, m *participant) error {
	err := live.Await(ctx, kubernetesPoll, func(ctx context.Context) (awaited string, _ error) {
		for _, c := range m.Claims {
			held, err := p.hold(ctx, m, c)
			if err != nil {
				return "", err
			}
			if !held {
				awaited = "claim " + c.Name + " to go, which somebody else has deleted"
			}
		}
		gone, err := p.deletePod(ctx, m.Name)
		if !gone {
			awaited = "pod " + m.Name + " to stop"
		}
		return awaited, err
	})
	for _, c := range m.Claims {
		if err == nil && c.Old != "" && c.Old != c.Next {
			err = p.keep(ctx, c)
		}
	}
	return err
}

// deletePod has the controller force the pod, since that is the way through its gate.
// While no controller runs, the plain delete passes.
func (p *Procedure) deletePod(ctx context.Context, name string) (gone bool, _ error) {
	pods := p.Kube.CoreV1().Pods(p.Name)
	pod, err := live.Optional(pods.Get(ctx, name, metav1.GetOptions{}))
	if err != nil || pod == nil || pod.DeletionTimestamp != nil {
		return err == nil && pod == nil, err
	}
	if !v1alpha1.Asked(&pod.ObjectMeta, v1alpha1.AnnotationForce) {
		forced := live.Metadata{"uid": pod.UID, "annotations": map[string]string{v1alpha1.AnnotationForce: "true"}}
		// The controller gets until the next try, so that its timeline has no refusal of the delete below.
		return false, ignoreGone(live.PatchMetadata(ctx, pods, name, forced))
	}
	err = pods.Delete(ctx, name, metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
	if apierrors.IsTooManyRequests(err) {
		return false, nil
	}
	return false, ignoreGone(err)
}

// ignoreGone passes over an object that has gone, or has been made anew.
func ignoreGone(err error) error {
	if apierrors.IsConflict(err) {
		return nil
	}
	return writer.IgnoreNotFound(err)
}

// start lets a member have a pod again, and waits for that pod.
func (p *Procedure) start(ctx context.Context, m *participant) error {
	if err := p.release(ctx, m); err != nil {
		return err
	}
	return live.Await(ctx, kubernetesPoll, func(ctx context.Context) (string, error) {
		pod, err := live.Optional(p.Kube.CoreV1().Pods(p.Name).Get(ctx, m.Name, metav1.GetOptions{}))
		if pod == nil {
			return "pod " + m.Name + " to be made, which for a QuorumSet takes a running controller", err
		}
		return "", nil
	})
}

// force makes the survivor a cluster of its own. That cannot be undone, so it is put on record first.
func (p *Procedure) force(ctx context.Context) error {
	r := p.record
	r.Forced = true
	if err := p.save(ctx, r); err != nil {
		return err
	}
	return p.awaitSystem(ctx, func(ctx context.Context, o observation) (string, error) {
		survivor := o.Member(r.Source)
		if o.seen(r.Source).Health == v1alpha1.Healthy {
			return "", nil
		} else if survivor == nil {
			return r.Source + " to be a member", nil
		}
		return r.Source + " to serve", p.call(ctx, func(ctx context.Context, config driver.Config) error {
			return prober.ForcerOf(config).Force(ctx, o.Peer(survivor))
		})
	})
}

// awaitSystem tries again after a call that fails, as calls do while a system elects a leader.
// It names the last failure if time runs out.
func (p *Procedure) awaitSystem(
	ctx context.Context, try func(context.Context, observation) (awaited string, failure error),
) error {
	return live.Await(ctx, systemPoll, func(ctx context.Context) (string, error) {
		o, err := p.observe(ctx)
		if err != nil {
			return "", err
		}
		awaited, failure := try(ctx, o)
		if failure != nil {
			awaited += " (" + failure.Error() + ")"
		}
		return awaited, nil
	})
}

// do makes one of the driver's usual calls about a member, through another.
func (p *Procedure) do(ctx context.Context, o observation, verb driver.Verb, name string) error {
	via := o.serving(name)
	about := o.Member(name)
	if via == nil || about == nil {
		return nil
	}
	return p.call(ctx, func(ctx context.Context, config driver.Config) error {
		if verb == driver.Join && p.record.Forced {
			return prober.ForcerOf(config).Readmit(ctx, o.Peer(via), o.Peer(about), p.record.Configuration)
		}
		d, err := prober.New(config)
		if err != nil {
			return err
		}
		return d.Do(ctx, driver.Call{Verb: verb, Via: o.Peer(via), About: o.Peer(about)}, o.Peers())
	})
}

func (p *Procedure) unlist(ctx context.Context, name string) error {
	return p.awaitSystem(ctx, func(ctx context.Context, o observation) (string, error) {
		if o.seen(name).Vote == probe.Unlisted {
			return "", nil
		}
		return name + " to be off the list", p.do(ctx, o, driver.Leave, name)
	})
}

// awaitHealthy also gives members their places in the system's list, where they do not take them unasked.
func (p *Procedure) awaitHealthy(ctx context.Context, names []string) error {
	joins := p.record.Forced || (p.record.Kind == replacing && p.profile().Recovery.Rejoins)
	return p.awaitSystem(ctx, func(ctx context.Context, o observation) (string, error) {
		for _, name := range names {
			seen := o.seen(name)
			if seen.Health == v1alpha1.Healthy && seen.Vote != probe.NonVoter {
				continue
			}
			awaited := name + " to be healthy: " + cmp.Or(seen.Message, "it has no vote yet")
			if joins {
				return awaited, p.do(ctx, o, driver.Join, name)
			}
			return awaited, nil
		}
		return "", nil
	})
}

// checkWhole also notes the revision, which the next restore must not go below.
func (p *Procedure) checkWhole(ctx context.Context) error {
	return live.Await(ctx, systemPoll, func(ctx context.Context) (string, error) {
		d, _, err := p.examine(ctx)
		if err != nil {
			return "", err
		}
		p.record.Revision = max(p.record.Revision, d.highestRevision())
		// A member may be a moment behind in learning its cluster's ID.
		if split := d.twoClusters(); split != nil {
			return "one cluster: " + split.Error(), nil
		}
		return "", nil
	})
}
