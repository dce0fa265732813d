package prober

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	goruntime "runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"k8s.io/apimachinery/pkg/runtime"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
	"quorate.dev/quorate/pkg/controller/system/wire/recording"
)

// moreStreams gives each NATS server so many more streams of three copies.
func moreStreams(streams int) func(*recording.Recording) {
	const stream = `{"name": "orders-%d", "created": "2026-01-01T00:00:00Z", "cluster": {"name": "nats", "leader": "nats-0",
		"replicas": [{"name": "nats-1", "current": true, "active": 1}, {"name": "nats-2", "current": true, "active": 1}]},
		"state": {"messages": 1, "bytes": 1, "first_seq": 1, "last_seq": 1, "consumer_count": 0}},`
	var more strings.Builder
	for i := range streams {
		fmt.Fprintf(&more, stream, i)
	}
	return reword("jsz", `"stream_detail": [`, `"stream_detail": [`+more.String())
}

func TestNATSRecipeReadsThirtyThousandStreams(t *testing.T) {
	play(t, "nats", map[string]incident{"all current": {moreStreams(30000), "spares 1 of 3"}})
}

func BenchmarkNATSStreams(b *testing.B) {
	for _, streams := range []int{300, 3000, 30000} {
		b.Run(fmt.Sprint(streams), func(b *testing.B) {
			r, err := recording.Read(os.DirFS("../nats/replies/rolled"))
			if err != nil {
				b.Fatal(err)
			}
			moreStreams(streams)(r)
			d, _ := New(driver.Config{Spec: &r.Membership})
			b.ReportAllocs()
			for b.Loop() {
				d.Observe(wire.With(b.Context(), r.Player()), r.Members)
			}
		})
	}
}

// BenchmarkLargeRepliesOfManySets observes as many sets as the prober would at once. Each has five members,
// and there are more of each size than have places. It reports the memory that the process has taken.
func BenchmarkLargeRepliesOfManySets(b *testing.B) {
	reply := []byte(strings.Repeat(`{"id":1234567},`, 600000))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		objects, _ := strconv.Atoi(r.URL.RawQuery)
		_, _ = io.Copy(w, io.MultiReader(strings.NewReader(`{"ok": true, "x": [`), bytes.NewReader(reply[:15*objects]),
			strings.NewReader("{}]}")))
	}))
	defer server.Close()
	port := server.Listener.Addr().(*net.TCPAddr).Port
	for b.Loop() {
		var observing sync.WaitGroup
		for objects, sets := range map[int]int{2000: mostRounds - 80, 17000: 50, 140000: 20, 550000: 10} {
			text := strings.Replace(inline, `"path": "/"`, fmt.Sprintf(`"path": "/?%d", "timeoutSeconds": 25`, objects), 1)
			spec := &v1alpha1.MembershipSpec{
				Recipe: &v1alpha1.RecipeDriver{Port: int32(port), Inline: &runtime.RawExtension{Raw: []byte(text)}},
			}
			for range sets {
				d, _ := New(driver.Config{Spec: spec})
				observing.Go(func() { d.Observe(b.Context(), onLoopback(5)) })
			}
		}
		observing.Wait()
	}
	var memory goruntime.MemStats
	goruntime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys>>20), "MiB")
}

func onLoopback(count int) (members []driver.Peer) {
	for i := range count {
		members = append(members, driver.Peer{Name: fmt.Sprint("db-", i), Run: driver.Run{IP: "127.0.0.1"}})
	}
	return members
}

const anyReply = `{requests: {a: {exec: [show]}}, member: {unhealthy: [{if: "!a.body.ok", why: it says so}]}}`

func TestRecipeReadsUpToItsLimitsAndNoFurther(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for _, test := range []struct {
		members     int
		value, want string
	}{
		{1, nested(99), ""},
		{1, nested(100), "nested more than 100 deep"},
		{1, `"` + strings.Repeat("x", 15<<20) + `"`, ""},
		{1, `"` + strings.Repeat("x", 16<<20) + `"`, "over 16 MiB"},
		{3, "[" + strings.Repeat(`{"id":1234567},`, 500000) + "{}]", ""},
		{9, `"` + strings.Repeat("x", 8<<20) + `"`, "more than 64 MiB"},
	} {
		members := onLoopback(test.members)
		view := commanded(t, anyReply, `{"ok": true, "x": `+test.value+"}").Observe(t.Context(), members)
		if got := summary(view, members); (got == "") != (test.want == "") || !strings.Contains(got, test.want) {
			t.Errorf("%d of %.20s: got %.300q, want %q", test.members, test.value, got, test.want)
		}
	}
}

func endless(start, repeated string) func(net.Conn) {
	return func(conn net.Conn) {
		_, err := io.WriteString(conn, start)
		for more := strings.Repeat(repeated, 4096); err == nil; {
			_, err = io.WriteString(conn, more)
		}
	}
}

func TestNativeDriversRefuseRepliesPastTheirLimits(t *testing.T) {
	deep := bson.M{}
	for range 200 {
		deep = bson.M{"a": deep}
	}
	for _, test := range []struct {
		system string
		serve  func(net.Conn)
		want   string
	}{
		{"valkey", endless("+", "x"), "over 1 MiB"},
		{"valkey", endless("", "*1\r\n"), "more than 65536 items"},
		{"mongodb", mongoServer(bson.M{"ok": 1, "x": strings.Repeat("x", 1<<20)}), "over 256 KiB"},
		{"mongodb", mongoServer(bson.M{"ok": 1, "x": deep}), "nested more than 100 deep"},
	} {
		s := subjectOf(t, test.system)
		r := s.at("rolled")
		name := s.leader(r).Name
		report := s.observeWith(r, driver.Access{}, listening(t, r, name, test.serve)).Reports[name]
		if !report.Silent || !strings.Contains(report.Message, test.want) {
			t.Errorf("%s: got %+v, want %q", test.system, report, test.want)
		}
	}
}
