//go:build e2e && linux

// Package servers tries drivers on real servers, in versions and modes that the tests on real nodes leave out.
// The servers are plain processes, each on a loopback address of its own.
package servers

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/prober"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// patience allows for a JVM that starts on a busy machine.
const patience = 6 * time.Minute

// gracePeriod is how long a process gets to stop. Redis 6.2 ignores SIGTERM while it writes its first append-only file.
const gracePeriod = 10 * time.Second

// system is some servers, and a driver for them.
type system struct {
	*testing.T
	dir     string
	members []driver.Peer
	driver  driver.Driver
	running map[string]*exec.Cmd
}

// podIP is where the driver reaches a member.
func podIP(ordinal int) string { return fmt.Sprintf("127.77.0.%d", 10+ordinal) }

// outsideIP is another address of the member, which the driver does not know.
func outsideIP(ordinal int) string { return fmt.Sprintf("127.77.1.%d", 90-ordinal) }

func newSystem(t *testing.T, profile string, size int, config driver.Config) *system {
	t.Helper()
	s := &system{T: t, dir: t.TempDir(), running: map[string]*exec.Cmd{}}
	for ordinal := range size {
		name := fmt.Sprint("db-", ordinal)
		s.members = append(s.members, driver.Peer{
			Name:    name,
			Ordinal: ordinal,
			Host:    name + ".db",
			Run:     driver.Run{IP: podIP(ordinal)},
		})
	}
	config.Spec = new(profiles.Of(profile).Membership(v1alpha1.MembershipSpec{}))
	var err error
	s.driver, err = prober.New(config)
	s.must(err)
	t.Cleanup(func() {
		for name := range s.running {
			s.kill(name)
			log, _ := os.ReadFile(s.path(name + ".log"))
			if t.Failed() {
				t.Logf("the log of %s ends with:\n%s", name, log[max(0, len(log)-2000):])
			}
		}
	})
	return s
}

func (s *system) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *system) fetch(source fetch.Source) string {
	s.Helper()
	path, err := source(s.Context())
	s.must(err)
	return path
}

func (s *system) path(name string) string { return filepath.Join(s.dir, name) }

// write makes a file, and returns its path.
func (s *system) write(name string, lines ...string) string {
	s.Helper()
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	s.must(os.WriteFile(s.path(name), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	return s.path(name)
}

// command has only the given variables and a PATH, so that no setting of the user's names another server.
func (s *system) command(env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.Context(), program, args...)
	cmd.Dir = s.dir
	cmd.Env = append([]string{"HOME=" + s.dir, "PATH=" + os.Getenv("PATH")}, env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return cmd
}

// runToEnd fails the test, with the command's output, unless the command succeeds.
func (s *system) runToEnd(cmd *exec.Cmd) {
	s.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		s.Fatalf("%v: %s", err, out)
	}
}

func (s *system) start(name string, cmd *exec.Cmd) {
	s.Helper()
	log, err := os.Create(s.path(name + ".log"))
	s.must(err)
	defer log.Close()
	cmd.Stdout = log
	cmd.Stderr = log
	s.must(cmd.Start())
	s.running[name] = cmd
}

// kill also ends what the process has started.
func (s *system) kill(name string) {
	cmd := s.running[name]
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // It may have ended.
	_ = cmd.Wait()
	delete(s.running, name)
}

// terminate stops a process as the kubelet does, and returns what starts it again.
func (s *system) terminate(name string) (startAgain func()) {
	s.Helper()
	cmd := s.running[name]
	s.must(cmd.Process.Signal(syscall.SIGTERM))
	kill := time.AfterFunc(gracePeriod, func() { _ = cmd.Process.Kill() })
	defer kill.Stop()
	_ = cmd.Wait() // It may have been killed.
	delete(s.running, name)
	return func() { s.start(name, s.command(cmd.Env, cmd.Path, cmd.Args[1:]...)) }
}

// eventually fails with the last error.
func (s *system) eventually(what string, try func() error) {
	s.Helper()
	var last error
	err := wait.PollUntilContextTimeout(s.Context(), time.Second, patience, true, func(context.Context) (bool, error) {
		last = try()
		return last == nil, nil
	})
	if err != nil {
		s.Fatalf("waiting for %s: %v", what, last)
	}
	s.Log("saw", what)
}

// await gives the first view that is as wanted.
func (s *system) await(what string, wanted func(driver.View) bool) (view driver.View) {
	s.Helper()
	s.eventually(what, func() error {
		view = s.driver.Observe(s.Context(), s.members)
		if !wanted(view) {
			return fmt.Errorf("the view is %+v", view)
		}
		return nil
	})
	return view
}

// whole is true if every member is healthy, and there is no hold.
func (s *system) whole(view driver.View) bool {
	for _, peer := range s.members {
		if !view.Reports[peer.Name].Healthy {
			return false
		}
	}
	return view.Hold == ""
}

// sparesOne is true of a system that is whole, lists just its members, and lets one of them go.
func (s *system) sparesOne(view driver.View) bool {
	return s.whole(view) && len(view.List) == len(s.members) && view.Spare != nil && *view.Spare == 1
}

// call repeats a call until it succeeds.
func (s *system) call(verb driver.Verb, via, about driver.Peer) {
	s.Helper()
	s.eventually(string(verb), func() error {
		return s.driver.Do(s.Context(), driver.Call{Verb: verb, Via: via, About: about}, s.members)
	})
}

// put repeats a PUT until it succeeds, and returns the reply.
func (s *system) put(url, body string) (reply []byte) {
	s.Helper()
	s.eventually("PUT "+url, func() error {
		request, err := http.NewRequestWithContext(s.Context(), http.MethodPut, url, strings.NewReader(body))
		s.must(err)
		request.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		reply, err = io.ReadAll(response.Body)
		if response.StatusCode/100 != 2 {
			return fmt.Errorf("status %d: %s", response.StatusCode, reply)
		}
		return err
	})
	return reply
}
