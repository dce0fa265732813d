package cluster_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/hack/cluster/image"
)

var c *cluster.Cluster

func TestMain(m *testing.M) {
	opts := cluster.Options{Nodes: 3, Audit: true}
	if os.Getenv("QUORATE_TEST_NODES") == "real" {
		opts.Kind = cluster.Real
	}
	os.Exit(cluster.Main(opts, func(_ context.Context, started *cluster.Cluster) int {
		c = started
		return m.Run()
	}))
}

func only(t *testing.T, kind cluster.Kind) {
	t.Helper()
	if c.Kind != kind {
		t.Skipf("needs QUORATE_TEST_NODES=%s", kind)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true,
		func(context.Context) (bool, error) { return holds(), nil })
	if err != nil {
		t.Fatalf("waiting until %s: %v", what, err)
	}
}

func kubectl(t *testing.T, args ...string) string {
	t.Helper()
	out, err := c.Kubectl(t.Context(), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("kubectl %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func pods() typedcorev1.PodInterface { return c.Client.CoreV1().Pods("default") }

func newPod(name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PodSpec{
			SecurityContext: &corev1.PodSecurityContext{RunAsUser: new(int64(1000))},
			Containers:      []corev1.Container{{Name: "main", Image: image.Busybox.Name}},
		},
	}
}

func create(t *testing.T, pod *corev1.Pod) {
	t.Helper()
	_, err := pods().Create(t.Context(), pod, metav1.CreateOptions{})
	must(t, err)
}

// summary is the phase, then whichever of ready, a waiting reason and terminating apply.
func summary(pod *corev1.Pod) string {
	words := []string{string(pod.Status.Phase)}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
			words = append(words, "ready")
		}
	}
	for _, container := range pod.Status.ContainerStatuses {
		if container.State.Waiting != nil {
			words = append(words, container.State.Waiting.Reason)
		}
	}
	if pod.DeletionTimestamp != nil {
		words = append(words, "terminating")
	}
	return strings.Join(words, " ")
}

func awaitPod(t *testing.T, name, want string) (pod *corev1.Pod) {
	t.Helper()
	eventually(t, fmt.Sprintf("pod %s is %s", name, want), func() bool {
		var err error
		pod, err = pods().Get(t.Context(), name, metav1.GetOptions{})
		if err != nil {
			return apierrors.IsNotFound(err) && want == "gone"
		}
		return summary(pod) == want
	})
	return pod
}

func TestClaimIsProvisionedGrownAndReclaimed(t *testing.T) {
	claims := c.Client.CoreV1().PersistentVolumeClaims("default")
	_, err := claims.Create(t.Context(), &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: "data"},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
			},
		},
	}, metav1.CreateOptions{})
	must(t, err)
	pod := newPod("stateful")
	pod.Spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: "zone-b"}
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}
	pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}}
	pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	create(t, pod)
	pod = awaitPod(t, pod.Name, "Running ready")
	status := pod.Status.ContainerStatuses[0]
	if pod.Status.PodIP == "" || status.ContainerID == "" || status.State.Running == nil {
		t.Errorf("incomplete status: %+v", pod.Status)
	}

	claim, err := claims.Get(t.Context(), "data", metav1.GetOptions{})
	must(t, err)
	volume, err := c.Client.CoreV1().PersistentVolumes().Get(t.Context(), claim.Spec.VolumeName, metav1.GetOptions{})
	must(t, err)
	got := volume.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0]
	if got.Key != corev1.LabelTopologyZone || got.Values[0] != "zone-b" {
		t.Errorf("the volume's affinity is %v, want zone-b", got)
	}
	if c.Kind == cluster.Real {
		kubectl(t, "exec", pod.Name, "--", "touch", "/data/written")
		_, err := os.Stat(filepath.Join(volume.Spec.HostPath.Path, "written"))
		must(t, err)
	}

	kubectl(t, "patch", "pvc/data", "-p", `{"spec":{"resources":{"requests":{"storage":"2Gi"}}}}`)
	kubectl(t, "wait", "pvc/data", "--for=jsonpath={.status.capacity.storage}=2Gi")

	kubectl(t, "delete", "pod/stateful", "pvc/data")
	eventually(t, "the volume and its data are gone", func() bool {
		_, err := c.Client.CoreV1().PersistentVolumes().Get(t.Context(), volume.Name, metav1.GetOptions{})
		_, statErr := os.Stat(volume.Spec.HostPath.Path)
		return apierrors.IsNotFound(err) && os.IsNotExist(statErr)
	})
}

func TestProcessLogsAndStops(t *testing.T) {
	p, err := c.Start("idler", "sh", "-c", `echo "$KUBECONFIG"; exec sleep 600`)
	must(t, err)
	eventually(t, "the log names the kubeconfig", func() bool {
		logged, _ := os.ReadFile(p.LogPath)
		return strings.TrimSpace(string(logged)) == c.Kubeconfig
	})
	must(t, p.Stop())
	must(t, p.Kill())
}

// Admission tells who deletes a pod by the user's name alone.
func TestComponentsHaveTheNamesOfARealCluster(t *testing.T) {
	next, err := c.Audit("")
	must(t, err)
	template := newPod("")
	template.Labels = map[string]string{"app": "named"}
	template.Spec.TerminationGracePeriodSeconds = new(int64(1))
	_, err = c.Client.AppsV1().StatefulSets("default").Create(t.Context(), &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: "named"},
		Spec: appsv1.StatefulSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: template.Labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: template.ObjectMeta, Spec: template.Spec},
		},
	}, metav1.CreateOptions{})
	must(t, err)
	awaitPod(t, "named-0", "Running ready")
	kubectl(t, "scale", "statefulset/named", "--replicas=0")

	missing := []string{
		"create system:kube-scheduler",
		"delete system:serviceaccount:kube-system:statefulset-controller",
		"delete system:node:",
	}
	eventually(t, "the scheduler, the StatefulSet controller and a kubelet have acted on the pod", func() bool {
		calls, err := next()
		must(t, err)
		for _, call := range calls {
			if strings.Contains(call.RequestURI, "/pods/named-0") {
				missing = slices.DeleteFunc(missing, func(want string) bool {
					return strings.HasPrefix(call.Verb+" "+call.User.Name, want)
				})
			}
		}
		return len(missing) == 0
	})
}
