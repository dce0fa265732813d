package hooks

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/membership/driver"
)

func (h *hooks) sendRequest(ctx context.Context, hook *v1alpha1.HTTPHook, on member.Peer, about *subject) ([]byte, error) {
	target, err := h.locate(hook, on)
	if err != nil {
		return nil, err
	}
	request, err := newRequest(ctx, target, about)
	if err != nil {
		return nil, err
	}
	if h.access.Username != "" || h.access.Password != "" {
		request.SetBasicAuth(h.access.Username, h.access.Password)
	}
	response, err := h.transport(on).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	if response.StatusCode/100 != 2 {
		return nil, quoting(fmt.Errorf("HTTP status %d", response.StatusCode), body)
	}
	return body, err
}

// transport is used with no client, so it follows no redirect, and it has no
// proxy. It keeps no connection, since the address may soon be another pod's.
func (h *hooks) transport(on member.Peer) *http.Transport {
	return &http.Transport{
		TLSClientConfig:        h.access.TLSFor(on),
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: maxReply,
		// A handshake is not cancelled with its request.
		TLSHandshakeTimeout: h.timeout(),
	}
}

// locate takes only a path and a query from the hook, so that no spelling of
// them can name another host.
func (h *hooks) locate(hook *v1alpha1.HTTPHook, on member.Peer) (*url.URL, error) {
	given, err := url.ParseRequestURI(hook.Path)
	if err != nil || given.Scheme != "" {
		return nil, fmt.Errorf("the path %q must begin with a slash, and be valid in a URL", hook.Path)
	}
	target := &url.URL{Scheme: "http", Host: driver.Address(on, hook.Port), Path: given.Path, RawPath: given.RawPath, RawQuery: given.RawQuery}
	if h.access.TLS != nil {
		target.Scheme = "https"
	}
	return target, nil
}

func newRequest(ctx context.Context, target *url.URL, about *subject) (*http.Request, error) {
	if about == nil {
		return http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	}
	body, err := json.Marshal(about)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	return request, nil
}
