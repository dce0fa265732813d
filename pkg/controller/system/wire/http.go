package wire

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

const maxHeaderBytes = 64 << 10

// HTTP is a request to a member.
type HTTP struct {
	Method string
	Port   int32
	// Path may have a query.
	Path    string
	Headers map[string]string
	// Body is JSON, or nil.
	Body []byte
	// TokenHeader carries the token. With none, that is a bearer token.
	TokenHeader string
	// Limit is the longest body that is wanted. One byte more is read, so that an overflow shows.
	Limit int64
	// KeepHeaders has the reply keep its headers.
	KeepHeaders bool
}

// Send uses no client, so it follows no redirect, and it has no proxy.
func (h HTTP) Send(ctx context.Context, access driver.Access, to driver.Peer) (Reply, error) {
	reply, err := driver.Try(ctx, access, func(access driver.Access) (Reply, error) {
		reply, err := h.send(ctx, access, to)
		if driver.RefusesOverHTTP(reply.Status) {
			return reply, driver.ErrRefused
		}
		return reply, err
	})
	if reply.Status != 0 {
		return reply, nil // The caller may take any status for an answer.
	}
	return reply, err
}

func (h HTTP) send(ctx context.Context, access driver.Access, to driver.Peer) (Reply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	request, err := h.request(ctx, access, to)
	if err != nil {
		return Reply{}, err
	}
	var answered atomic.Bool
	trace := &httptrace.ClientTrace{GotFirstResponseByte: func() { answered.Store(true) }}
	response, err := h.transport(ctx, access, to).RoundTrip(request.WithContext(httptrace.WithClientTrace(ctx, trace)))
	if err != nil && answered.Load() {
		err = unquoted(err)
	}
	if err != nil {
		return Reply{}, cmp.Or(ctx.Err(), err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(Counted(ctx, io.LimitReader(unquotedBody{response.Body}, h.Limit+1)))
	if errors.Is(err, ErrCrowded) {
		return Reply{}, err
	} else if err != nil {
		return Reply{}, cmp.Or(ctx.Err(), err)
	}
	reply := Reply{Status: response.StatusCode, Body: body}
	if h.KeepHeaders {
		if err := Reserve(ctx, weightOf(response.Header)); err != nil {
			return Reply{}, err
		}
		reply.Headers = response.Header
	}
	return reply, nil
}

// weightOf is about the memory that headers take.
func weightOf(headers http.Header) (bytes int) {
	const overhead = 128
	for name, values := range headers {
		for _, value := range values {
			bytes += overhead + len(name) + len(value)
		}
	}
	return bytes
}

// unquoted replaces an error of Go's HTTP parser, which quotes the line that it cannot read.
func unquoted(err error) error {
	if network, is := errors.AsType[*net.OpError](err); is {
		return network
	}
	return fmt.Errorf("the reply is cut short, is not HTTP, or has over %d KiB of headers", maxHeaderBytes>>10)
}

type unquotedBody struct{ io.Reader }

func (b unquotedBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = unquoted(err)
	}
	return n, err
}

func (h HTTP) transport(ctx context.Context, access driver.Access, to driver.Peer) *http.Transport {
	return &http.Transport{
		DialContext:     func(context.Context, string, string) (net.Conn, error) { return Dial(ctx, to, h.Port) },
		TLSClientConfig: access.TLSFor(to), DisableKeepAlives: true, MaxResponseHeaderBytes: maxHeaderBytes,
	}
}

// escapeRest escapes what a path has left unescaped. Go would otherwise take the whole of
// it for badly escaped, and turn each %2F in it back into a slash.
func escapeRest(path string) string {
	pieces := strings.Split(path, "%")
	for i, piece := range pieces {
		pieces[i] = (&url.URL{Path: piece}).EscapedPath()
	}
	return strings.Join(pieces, "%")
}

// request takes only a path and a query from the user, so that no spelling of them can name another host.
func (h HTTP) request(ctx context.Context, access driver.Access, to driver.Peer) (*http.Request, error) {
	given, err := url.ParseRequestURI(h.Path)
	if err != nil || given.Scheme != "" {
		return nil, fmt.Errorf("the path %q must begin with a slash, and be valid in a URL", h.Path)
	}
	target := &url.URL{Scheme: "http", Host: driver.Address(to, h.Port)}
	target.Path = given.Path
	target.RawPath = escapeRest(given.RawPath)
	target.RawQuery = given.RawQuery
	if access.TLS != nil {
		target.Scheme = "https"
	}
	request, err := http.NewRequestWithContext(ctx, h.Method, target.String(), bytes.NewReader(h.Body))
	if err != nil {
		return nil, err
	}
	if h.Body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	for name, value := range h.Headers {
		request.Header.Set(name, value)
	}
	switch {
	case access.Token != "" && h.TokenHeader != "":
		request.Header.Set(h.TokenHeader, access.Token)
	case access.Token != "":
		request.Header.Set("Authorization", "Bearer "+access.Token)
	case access.Username != "" || access.Password != "":
		request.SetBasicAuth(access.Username, access.Password)
	}
	return request, nil
}
