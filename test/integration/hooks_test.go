package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// hookServer answers HTTP hooks for the test's system on each pod's loopback address,
// so that a controller in another process can drive that system.
type hookServer struct {
	e    *env
	port int
	pods cache.Store
	// servers has one for each address. Only the informer uses it, until that has stopped.
	servers map[string]*http.Server

	mu      sync.Mutex
	refuses func(driver.Call) bool
	// outsider is listed from the moment that a member leaves.
	outsider string
	// changes are the joins and leaves that the system has taken, without repeats.
	changes []string
}

// serveHooks serves a system whose founders are the first members of db, until the test ends.
func (e *env) serveHooks(founders int) *hookServer {
	e.T.Helper()
	if runtime.GOOS != "linux" {
		e.T.Skip("only Linux has all of 127.0.0.0/8 on loopback")
	}
	var peers []driver.Peer
	for i := range founders {
		peers = append(peers, driver.Peer{Name: fmt.Sprint("db-", i)})
	}
	e.system.Observe(e.T.Context(), peers)

	// Another cluster on this host has the same pod addresses. While this is open, no other test gets the port.
	reserved, err := new(net.ListenConfig).Listen(e.T.Context(), "tcp", "127.0.0.1:0")
	e.Must(err)
	factory := informers.NewSharedInformerFactoryWithOptions(e.Kube, 0, informers.WithNamespace(e.Namespace))
	pods := factory.Core().V1().Pods().Informer()
	h := &hookServer{
		e:       e,
		port:    reserved.Addr().(*net.TCPAddr).Port,
		pods:    pods.GetStore(),
		servers: map[string]*http.Server{},
	}
	_, err = pods.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    h.listen,
		UpdateFunc: func(_, pod any) { h.listen(pod) },
	})
	e.Must(err)
	factory.Start(e.T.Context().Done())
	e.T.Cleanup(func() {
		factory.Shutdown()
		for _, server := range h.servers {
			_ = server.Close()
		}
		_ = reserved.Close()
	})
	return h
}

// manage gives a set Managed membership through these hooks.
func (h *hookServer) manage(set *v1alpha1.QuorumSet) {
	hook := func(path string) *v1alpha1.Hook {
		return &v1alpha1.Hook{HTTP: &v1alpha1.HTTPHook{Port: int32(h.port), Path: path}}
	}
	set.Spec.Membership.Mode = v1alpha1.MembershipManaged
	set.Spec.Membership.Hooks = &v1alpha1.HooksDriver{
		Observe: *hook("/observe"), Join: hook("/join"), Leave: hook("/leave"), HandOff: hook("/handOff"),
	}
}

// refuse has some calls fail.
func (h *hookServer) refuse(which func(driver.Call) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.refuses = which
}

// blockGrowthAfterALeave has the system list a learner that is not in the set,
// from the moment that the next member leaves.
func (h *hookServer) blockGrowthAfterALeave() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.outsider = "outsider"
}

// acceptAll ends all refusals, and lets the set grow.
func (h *hookServer) acceptAll() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.outsider != "" {
		h.e.Must(h.e.system.Do(h.e.T.Context(), driver.Call{Verb: driver.Leave, About: driver.Peer{Name: h.outsider}}, nil))
	}
	h.refuses = nil
	h.outsider = ""
}

func (h *hookServer) expectChanges(want ...string) {
	h.e.T.Helper()
	h.mu.Lock()
	defer h.mu.Unlock()
	if !slices.Equal(h.changes, want) {
		h.e.T.Errorf("the system took %q, want %q", h.changes, want)
	}
}

func (h *hookServer) listen(object any) {
	pod := object.(*corev1.Pod)
	ip := pod.Status.PodIP
	if ip == "" || h.servers[ip] != nil {
		return
	}
	listener, err := new(net.ListenConfig).Listen(h.e.T.Context(), "tcp", net.JoinHostPort(ip, strconv.Itoa(h.port)))
	if err != nil {
		h.e.T.Error(err)
		return
	}
	mux := http.NewServeMux()
	mux.Handle("GET /observe", h.observe(pod.Name))
	mux.Handle("POST /join", h.call(driver.Join))
	mux.Handle("POST /leave", h.call(driver.Leave))
	mux.Handle("POST /handOff", h.call(driver.HandOff))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	h.servers[ip] = server
	go func() { _ = server.Serve(listener) }() // It ends when the test closes it.
}

func (h *hookServer) observe(member string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var peers []driver.Peer
		for _, object := range h.pods.List() {
			pod := object.(*corev1.Pod)
			peers = append(peers, driver.Peer{Name: pod.Name, Run: driver.Run{IP: pod.Status.PodIP}})
		}
		view := h.e.system.Observe(r.Context(), peers)
		var members []map[string]any
		for _, listed := range view.List {
			members = append(members, map[string]any{"name": listed.Name, "voter": listed.Voter})
		}
		report := view.Reports[member]
		_ = json.NewEncoder(w).Encode(map[string]any{ // The controller may have been killed.
			"healthy": report.Healthy, "role": report.Role, "message": report.Message, "hold": view.Hold, "members": members,
		})
	}
}

func (h *hookServer) call(verb driver.Verb) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var about struct{ Name, IP string }
		if err := json.NewDecoder(r.Body).Decode(&about); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		call := driver.Call{Verb: verb, About: driver.Peer{Name: about.Name, Run: driver.Run{IP: about.IP}}}
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.refuses != nil && h.refuses(call) {
			http.Error(w, "not now", http.StatusServiceUnavailable)
			return
		}
		var err error
		if verb == driver.Leave && h.outsider != "" {
			err = h.e.system.Do(r.Context(), driver.Call{Verb: driver.Join, About: driver.Peer{Name: h.outsider}}, nil)
		}
		err = cmp.Or(err, h.e.system.Do(r.Context(), call, nil))
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		if verb != driver.HandOff {
			h.changes = slices.Compact(append(h.changes, fmt.Sprint(verb, " ", about.Name)))
		}
	}
}
