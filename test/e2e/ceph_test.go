//go:build e2e

package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"quorate.dev/quorate/hack/cluster/image"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
	"quorate.dev/quorate/test/load"
)

const cephSet = "ceph-mon"

func TestCephMonitorsGrowAndShrink(t *testing.T) {
	long(t)
	c := startCeph(t)
	finish := c.keepWriting()
	for _, size := range []int{5, 3} {
		began := time.Now()
		epoch := c.quorum().Monmap.Epoch
		c.Kubectl("scale", "qs/"+cephSet, "--replicas", strconv.Itoa(size))
		c.expectAgreement(size)
		t.Logf("%d monitors settled in %s", size, time.Since(began).Round(100*time.Millisecond))
		if changes := c.quorum().Monmap.Epoch - epoch; changes != 2 {
			t.Errorf("the monmap changed %d times for two monitors", changes)
		}
	}
	finish()
}

func TestCephMonitorsRollOntoNewAddresses(t *testing.T) {
	long(t)
	c := startCeph(t)
	before := c.Pods(cephSet)
	history := c.Watch(cephSet)
	finish := c.keepWriting()
	began := time.Now()
	c.Edit(cephSet, given.Env("1"))
	c.AwaitReplaced(cephSet, before)
	c.expectAgreement(3)
	t.Logf("the rollout settled in %s", time.Since(began).Round(100*time.Millisecond))
	finish()
	c.ExpectRestarted(cephSet, before, before.Names()...)
	c.expectOneDownAtMost(history)
	for name, pod := range c.Pods(cephSet) {
		if pod.Status.PodIP == before[name].Status.PodIP {
			t.Errorf("%s kept its address, so its move was not tested", name)
		}
	}
}

// ceph is the example's monitors, and a client that shares no code with the hooks.
type ceph struct {
	env
	gateway string
}

func startCeph(t *testing.T) ceph {
	t.Helper()
	c := ceph{env: start(t)}
	c.Kubectl("create", "secret", "generic", cephSet, "--from-literal=fsid="+string(uuid.NewUUID()),
		"--from-literal=keyring="+cephKey("mon.")+cephKey("client.admin"))
	example := c.Read("manifests", "examples", "ceph-mon.yaml")
	c.Apply(strings.ReplaceAll(example, "quay.io/ceph/ceph:v16.2.15", image.Ceph.Name))
	c.Settled(cephSet)
	c.gateway = c.startGateway()
	c.expectAgreement(3)
	return c
}

// cephKey is a keyring's entry. The secret follows its type (AES), a time of
// creation and its length, all little-endian.
func cephKey(entity string) string {
	key := append([]byte{0: 1, 10: 16, 11: 0}, rand.Text()[:16]...)
	return fmt.Sprintf("[%s]\nkey = %s\ncaps mon = \"allow *\"\n", entity, base64.StdEncoding.EncodeToString(key))
}

func (c ceph) startGateway() (ip string) {
	c.T.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "client", Labels: map[string]string{"app": "client"}},
		Spec: corev1.PodSpec{
			TerminationGracePeriodSeconds: new(int64(1)),
			Containers: []corev1.Container{{
				Name: "gateway", Image: image.Ceph.Name, Command: []string{"python3", "-c", load.CephGateway, cephSet},
				VolumeMounts: []corev1.VolumeMount{{Name: "keyring", MountPath: "/etc/ceph"}},
			}},
			Volumes: []corev1.Volume{
				{Name: "keyring", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: cephSet}}},
			},
		},
	}
	_, err := c.Kube.CoreV1().Pods(c.Namespace).Create(c.T.Context(), pod, metav1.CreateOptions{})
	c.Must(err)
	c.Eventually("the client has an address", func() error {
		ip = c.Pods("client")["client"].Status.PodIP
		return framework.Unless(ip != "", "it has none")
	})
	return ip
}

// keepWriting allows a gap as long as the elections around one monitor's move.
func (c ceph) keepWriting() (finish func()) {
	c.T.Helper()
	writer := load.Start(c.T.Context(), load.Ceph{}, c.gateway)
	c.Must(writer.AwaitWrite(c.T.Context()))
	return func() {
		c.T.Helper()
		gap, err := writer.Finish(c.T.Context())
		c.Must(err)
		c.T.Logf("%d writes acknowledged, none lost; longest gap %s", writer.Acknowledged(), gap.Round(time.Millisecond))
		if gap > time.Minute {
			c.T.Errorf("no write was acknowledged for %s", gap)
		}
	}
}

func (c ceph) quorum() (quorum load.CephQuorum) {
	c.T.Helper()
	c.Eventually("the monitors answer", func() (err error) {
		quorum, err = load.Ceph{}.Quorum(c.T.Context(), c.gateway)
		return err
	})
	return quorum
}

// expectAgreement compares the set, as soon as it has settled, with Ceph's own account.
func (c ceph) expectAgreement(size int) {
	c.T.Helper()
	status := c.Settled(cephSet).Status
	pods := c.Pods(cephSet)
	quorum := c.quorum()
	var ours, theirs []string
	for _, m := range status.Members {
		healthy := m.Health == v1alpha1.Healthy
		ours = append(ours, fmt.Sprintf("%s at %s:3300/0 healthy=%t", m.Name, pods[m.Name].Status.PodIP, healthy))
	}
	for _, mon := range quorum.Monmap.Mons {
		healthy := slices.Contains(quorum.InQuorum, mon.Name)
		theirs = append(theirs, fmt.Sprintf("%s at %s healthy=%t", mon.Name, mon.Addr, healthy))
	}
	slices.Sort(ours)
	slices.Sort(theirs)
	if len(ours) != size || !slices.Equal(ours, theirs) || status.Leader != quorum.Leader {
		c.T.Fatalf("want %d monitors; status has %q led by %s, and Ceph has %q led by %s",
			size, ours, status.Leader, theirs, quorum.Leader)
	}
}
