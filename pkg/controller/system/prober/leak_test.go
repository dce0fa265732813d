package prober

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
	"quorate.dev/quorate/pkg/controller/system/wire/recording"
)

// private is a credential that Quorate does not know, and that does not look like one.
const private = "hunter2"

func expectNoLeak(t *testing.T, view driver.View, errs ...error) {
	t.Helper()
	if said := fmt.Sprintf("%+v %v", view, errs); strings.Contains(said, private) {
		t.Errorf("the driver said %s", said)
	}
}

func TestConformanceQuotesNoReplyThatDoesNotFit(t *testing.T) {
	bodies := []string{private, `"hunter2"`, `{"x": "hunter2"}`, `{"x": hunter2}`, `{"healthy": true, "role": "hunter2"}`,
		"server.1=hunter2", `{"members": [{"optimeDate": {"$date": "hunter2"}}], "setName": {"$oid": "hunter2"}}`}
	forEachDriver(t, func(s subject) {
		for request := range s.at("rolled").Replies[s.at("rolled").Members[0].Name] {
			for _, body := range bodies {
				for _, status := range []int{0, 403, 500, 503} {
					r := s.at("rolled")
					for _, replies := range r.Replies {
						replies[request] = recording.Reply{Reply: wire.Reply{Status: status, Body: []byte(body)}}
					}
					expectNoLeak(s.T, s.view(r))
				}
			}
		}
	})
}

// Each text in each recorded reply is replaced, in turn, by a credential that looks like one.
func TestConformanceRepeatsNoCredentialFromAReply(t *testing.T) {
	texts := regexp.MustCompile(`"(\w+)": ?"[^"]*"`)
	forEachDriver(t, func(s subject) {
		r := s.at("one-down")
		for request := range r.Replies[r.Members[1].Name] {
			done := map[string]bool{}
			for _, found := range texts.FindAllStringSubmatch(string(r.Replies[r.Members[1].Name][request].Body), -1) {
				if !done[found[1]] {
					done[found[1]] = true
					edited := s.at("one-down")
					reword(request, found[0], fmt.Sprintf(`%q: "db://admin:hunter2@elsewhere"`, found[1]))(edited)
					expectNoLeak(s.T, s.view(edited))
				}
			}
		}
	})
}

func TestConformanceQuotesNoErrorOfAServer(t *testing.T) {
	servers := []func(net.Conn){
		says("hunter2\r\n\r\n"),
		says("HTTP/1.1 hunter2\r\n\r\n"),
		httpServer("200 OK\r\nhunter2\r\n\r\n"),
		httpServer("200 OK\r\nContent-Length: hunter2\r\n\r\n"),
		says("-ERR hunter2\r\n"),
		says("-WRONGPASS hunter2\r\n"),
	}
	forEachDriver(t, func(s subject) {
		own := servers
		if s.name == "mongodb" {
			own = []func(net.Conn){mongoServer(bson.M{"ok": 0, "code": 8, "errmsg": private}),
				mongoServer(bson.M{"ok": 0, "code": 13, "errmsg": private})}
		}
		r := s.at("rolled")
		for _, serve := range own {
			for name := range r.Replies {
				expectNoLeak(s.T, s.observeWith(r, driver.Access{}, listening(s.T, r, name, serve)))
			}
		}
	})
}

// commanded is a driver with the given recipe, whose command "show" prints a reply, and whose other commands fail.
func commanded(t *testing.T, recipe, reply string) driver.Driver {
	t.Helper()
	inline, err := yaml.YAMLToJSON([]byte(recipe))
	if err != nil {
		t.Fatal(err)
	}
	spec := &v1alpha1.MembershipSpec{Recipe: &v1alpha1.RecipeDriver{Inline: &runtime.RawExtension{Raw: inline}}}
	d, err := New(driver.Config{
		Spec: spec,
		Exec: func(_ context.Context, _, _, _ string, command []string, stdout, stderr io.Writer) error {
			if command[0] == "show" {
				_, err := io.WriteString(stdout, reply)
				return err
			}
			fmt.Fprintln(stderr, "+ login", private)
			return errors.New("exit code 1")
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestRecipeNamesNoValueInAFailure(t *testing.T) {
	const recipe = `
requests:
  a: {exec: [show]}
  failing: {exec: [fail, "${a.body.v}"]}
  option: {exec: [fail, "${'-' + a.body.v}"]}
member: {unhealthy: [{if: %q, why: "${a.body.v == '' ? '' : a.body.password} at ${a.body.url}"}]}
cluster: {list: {of: "[1, 2]", name: a.body.v, voter: true}}
actions: {afterJoin: [{exec: [fail, "${a.body.v}"]}]}`
	for _, rule := range []string{
		"a.body[a.body.v] == 1", "int(a.body.v) == 1", "timestamp(a.body.v) > timestamp(0)",
		"duration(a.body.v) > duration('1s')", "'x'.matches('(' + a.body.v)",
		"'%d'.format([a.body.v]) == ''", "timestamp(0).getHours(a.body.v) == 1",
		"failing.text == ''", "option.text == ''", "a.body.v != ''", "a.body.v == ''",
	} {
		d := commanded(t, fmt.Sprintf(recipe, rule), `{"v": "hunter2", "password": "hunter2", "url": "https://u:hunter2@db"}`)
		view := d.Observe(t.Context(), target.Members)
		peer := target.Members[0]
		err := d.Do(t.Context(), driver.Call{Verb: driver.AfterJoin, Via: peer, About: peer}, target.Members)
		if view.Reports[peer.Name].Healthy || err == nil {
			t.Errorf("with %s nothing failed: %+v", rule, view)
		}
		expectNoLeak(t, view, err)
	}
}

func TestHookRepeatsNoCredential(t *testing.T) {
	spec := &v1alpha1.MembershipSpec{
		Hooks: &v1alpha1.HooksDriver{Observe: v1alpha1.Hook{Exec: &v1alpha1.ExecHook{}}, TimeoutSeconds: 60},
	}
	for answer, failure := range map[string]error{
		`{"healthy": false, "message": "no route to db://u:hunter2@db", "hold": "PGPASSWORD=hunter2 psql runs"}`: nil,
		`{"healthy": true, "members": [{"name": "db://u:hunter2@db"}]}`:                                          nil,
		`{"healthy": true, "token=hunter2": 1}`:                                                                  nil,
		"+ login hunter2":                                                                                        errors.New("exit code 1"),
	} {
		d, _ := New(driver.Config{
			Spec: spec,
			Exec: func(_ context.Context, _, _, _ string, _ []string, stdout, stderr io.Writer) error {
				fmt.Fprint(io.MultiWriter(stdout, stderr), answer)
				return failure
			},
		})
		expectNoLeak(t, d.Observe(t.Context(), target.Members))
	}
}

func TestRecordingKeepsTheStandardErrorOfACommand(t *testing.T) {
	kept := &recording.Recording{Members: target.Members}
	dir := t.TempDir()
	d := commanded(t, strings.Replace(anyReply, "show", "fail", 1), "")
	d.Observe(wire.With(t.Context(), wire.Route{Tap: kept.Recorder(driver.Access{})}), target.Members)
	if err := kept.Write(dir); err != nil {
		t.Fatal(err)
	}
	if said, err := os.ReadFile(filepath.Join(dir, "db-0", "a.stderr")); !strings.Contains(string(said), private) {
		t.Errorf("the recording has %q: %v", said, err)
	}
	read, err := recording.Read(os.DirFS(dir))
	if err != nil {
		t.Fatal(err)
	}
	expectNoLeak(t, d.Observe(wire.With(t.Context(), read.Player()), target.Members))
}
