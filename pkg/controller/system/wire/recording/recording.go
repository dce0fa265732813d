// Package recording keeps the replies of one observation as files, and plays them back.
//
// A recording is a folder with one folder for each member that was running. There each reply is a file named
// after its request: health.json or health.txt for its body, health.503.json if its status was not 200, or
// health.error for why none came. A command that failed has its standard error beside that, in health.stderr.
// Where a driver reads a reply's headers, they are in health.headers, as curl --dump-header writes them.
package recording

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

// SetFile describes the set. Replies that were saved by hand may lack it.
const SetFile = "set.yaml"

type set struct {
	Membership v1alpha1.MembershipSpec `json:"membership"`
	Members    []peer                  `json:"members"`
}

type peer struct {
	Name  string      `json:"name"`
	Host  string      `json:"host,omitempty"`
	IP    string      `json:"ip,omitempty"`
	Phase phase.Phase `json:"phase,omitempty"`
}

// Recording is what a driver was told in one observation.
type Recording struct {
	// Membership is zero if the recording does not say what its driver was.
	Membership v1alpha1.MembershipSpec
	Members    []driver.Peer

	mu sync.Mutex
	// Replies holds them by member and request.
	Replies map[string]map[string]Reply
}

// Reply is a member's answer, or why there was none.
type Reply struct {
	wire.Reply
	Err string
	// Stderr is that of a command that failed. It is saved, and not played back.
	Stderr string
}

func (r *Recording) keep(member, request string, reply Reply) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Replies == nil {
		r.Replies = map[string]map[string]Reply{}
	}
	if r.Replies[member] == nil {
		r.Replies[member] = map[string]Reply{}
	}
	r.Replies[member][request] = reply
}

// Recorder keeps each reply, with credentials left out.
func (r *Recording) Recorder(access driver.Access) wire.Tap {
	return func(from driver.Peer, request string, send func() (wire.Reply, error)) (wire.Reply, error) {
		reply, err := send()
		kept := Reply{Reply: wire.Reply{Status: reply.Status, Body: []byte(mask(access.Redact(string(reply.Body))))}}
		kept.Headers = maskHeaders(reply.Headers, access)
		if err != nil {
			kept = Reply{Err: access.Redact(err.Error())}
		}
		if failed, is := errors.AsType[*wire.CommandError](err); is {
			kept.Stderr = access.Redact(string(failed.Stderr))
		}
		r.keep(from.Name, request, kept)
		return reply, err
	}
}

// Player answers from the recording, and connects to nothing.
func (r *Recording) Player() wire.Route {
	refusal := driver.ErrRefused.Error() + ": "
	return wire.Route{
		Dial: func(context.Context, driver.Peer, int32) (net.Conn, error) {
			return nil, errors.New("a recording takes no connection")
		},
		Tap: func(from driver.Peer, request string, _ func() (wire.Reply, error)) (wire.Reply, error) {
			reply, kept := r.Replies[from.Name][request]
			switch {
			case !kept:
				return wire.Reply{}, fmt.Errorf("%w %s/%s.json", wire.ErrNotRecorded, from.Name, request)
			case strings.Contains(reply.Err, refusal):
				return wire.Reply{}, driver.Refused(errors.New(strings.Replace(reply.Err, refusal, "", 1)))
			case reply.Err != "":
				return wire.Reply{}, errors.New(reply.Err)
			default:
				return reply.Reply, nil
			}
		},
	}
}

// Write saves the recording in a folder that is empty or new.
func (r *Recording) Write(dir string) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty; record into a new folder", dir)
	}
	described := set{Membership: r.Membership}
	for _, m := range r.Members {
		described.Members = append(described.Members, peer{m.Name, m.Host, m.IP, m.Phase})
	}
	text, err := yaml.Marshal(described)
	if err != nil {
		return err
	}
	errs := []error{write(dir, SetFile, text)}
	for member, replies := range r.Replies {
		for request, reply := range replies {
			name, data := reply.file(request)
			errs = append(errs, write(filepath.Join(dir, member), name, data))
			if reply.Headers != nil {
				errs = append(errs, write(filepath.Join(dir, member), request+headersKind, headersFile(reply.Headers)))
			}
			if reply.Stderr != "" {
				errs = append(errs, write(filepath.Join(dir, member), request+".stderr", []byte(reply.Stderr)))
			}
		}
	}
	return errors.Join(errs...)
}

func write(dir, name string, data []byte) error {
	return errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, name), data, 0o600))
}

func (r Reply) file(request string) (name string, data []byte) {
	if r.Err != "" {
		return request + ".error", []byte(r.Err + "\n")
	}
	if r.Status != 0 && r.Status != http.StatusOK {
		request += "." + strconv.Itoa(r.Status)
	}
	if json.Valid(r.Body) {
		return request + ".json", r.Body
	}
	return request + ".txt", r.Body
}

// Read loads a recording.
func Read(files fs.FS) (*Recording, error) {
	r := &Recording{}
	if _, err := fs.ReadDir(files, "."); err != nil {
		return nil, err
	}
	names, _ := fs.Glob(files, "*/*.*") // The pattern is valid.
	for _, name := range names {
		if err := r.readReply(files, name); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	names, _ = fs.Glob(files, "[^.]*/[^.]*"+headersKind) // The pattern is valid.
	for _, name := range names {
		if err := r.readHeaders(files, name); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	var described set
	text, err := readText(files, SetFile)
	if errors.Is(err, fs.ErrNotExist) {
		for name := range r.Replies {
			described.Members = append(described.Members, peer{Name: name, IP: name})
		}
	} else if err = cmp.Or(err, yaml.UnmarshalStrict(text, &described)); err != nil {
		return nil, fmt.Errorf("%s: %w", SetFile, err)
	}
	if len(described.Members) == 0 {
		return nil, errors.New("there are no replies; save each as MEMBER/REQUEST.json, such as db-0/health.json")
	}
	r.Membership = described.Membership
	for _, m := range described.Members {
		member := driver.Peer{
			Name:    m.Name,
			Ordinal: v1alpha1.Ordinal(m.Name),
			Host:    m.Host,
			Phase:   m.Phase,
			Run:     driver.Run{IP: m.IP},
		}
		r.Members = append(r.Members, member)
	}
	slices.SortFunc(r.Members, func(a, b driver.Peer) int {
		return cmp.Or(a.Ordinal-b.Ordinal, cmp.Compare(a.Name, b.Name))
	})
	r.complete()
	return r, nil
}

// readReply passes over what editors and file managers leave behind.
func (r *Recording) readReply(files fs.FS, name string) error {
	member, file := path.Split(name)
	kind := path.Ext(file)
	request, status, stated := strings.Cut(strings.TrimSuffix(file, kind), ".")
	if strings.HasPrefix(member, ".") || request == "" || !slices.Contains([]string{".json", ".txt", ".error"}, kind) {
		return nil
	}
	member = path.Clean(member)
	if _, twice := r.Replies[member][request]; twice {
		return fmt.Errorf("%s has another reply to %s; keep one", member, request)
	}
	body, err := readText(files, name)
	reply := Reply{Reply: wire.Reply{Body: body}}
	if stated && err == nil {
		if reply.Status, err = strconv.Atoi(status); err != nil {
			err = fmt.Errorf("%q is no status; name the file %s%s, or like %[2]s.503%[3]s", status, request, kind)
		}
	}
	if kind == ".error" {
		reply = Reply{Err: cmp.Or(string(bytes.TrimSpace(body)), "no answer")}
	}
	r.keep(member, request, reply)
	return err
}

func readText(files fs.FS, name string) ([]byte, error) {
	data, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}
