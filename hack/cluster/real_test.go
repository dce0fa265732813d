package cluster_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/hack/cluster/image"
)

func TestPodServesByNameAcrossAPowerCut(t *testing.T) {
	only(t, cluster.Real)
	kubectl(t, "create", "service", "clusterip", "web", "--clusterip=None")
	pod := newPod("web")
	pod.Labels = map[string]string{"app": "web"}
	pod.Spec.Hostname = "one"
	pod.Spec.Subdomain = "web"
	pod.Spec.NodeName = "node1"
	pod.Spec.Containers[0].Command = []string{"sh", "-c", "echo hello >/tmp/index.html; exec httpd -f -p 8080 -h /tmp"}
	create(t, pod)
	serves := func() bool {
		const url = "http://one.web.default.svc.cluster.local:8080"
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, http.NoBody)
		must(t, err)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return false
		}
		defer func() { _ = resp.Body.Close() }()
		body, _ := io.ReadAll(resp.Body)
		return string(body) == "hello\n"
	}
	eventually(t, "the pod serves", serves)
	before := awaitPod(t, "web", "Running ready")

	must(t, c.StopNode(t.Context(), "node1"))
	awaitPod(t, "web", "Running")
	must(t, c.StartNode(t.Context(), "node1"))
	eventually(t, "the pod serves again", serves)
	after := awaitPod(t, "web", "Running ready")
	if after.Status.ContainerStatuses[0].ContainerID == before.Status.ContainerStatuses[0].ContainerID {
		t.Error("the container survived the power cut")
	}
}

func TestLoadedImageRunsADynamicProgramAndReachesTheAPI(t *testing.T) {
	only(t, cluster.Real)
	recipe := image.Recipe{
		Name:     "quorate.local/bash:1",
		Contents: []image.Content{image.Program("/bin/bash", fetch.Local("/bin/bash"))},
		Entrypoint: []string{
			"bash", "-c", `: </dev/tcp/$KUBERNETES_SERVICE_HOST/443 && : </dev/tcp/$HOST/443 && echo connected`,
		},
		Env: []string{"HOST=" + c.HostIP},
	}
	tarball, err := recipe.Build(t.Context())
	must(t, err)
	must(t, c.LoadImage(t.Context(), tarball))
	pod := newPod("bash")
	pod.Spec.Containers[0].Image = recipe.Name
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	create(t, pod)
	awaitPod(t, "bash", "Succeeded")
	if logged := kubectl(t, "logs", "bash"); !strings.Contains(logged, "connected") {
		t.Errorf("the pod logged %q", logged)
	}
}
