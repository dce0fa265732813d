package load

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// api is a system's JSON interface.
type api struct {
	port   int
	header http.Header
	tls    *tls.Config
}

// send fails unless the status is 2xx.
func (a api) send(ctx context.Context, method, host, path, body string) ([]byte, error) {
	scheme := "http"
	if a.tls != nil {
		scheme = "https"
	}
	url := fmt.Sprintf("%s://%s:%d%s", scheme, host, a.port, path)
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewBufferString(body))
	if err != nil {
		return nil, err
	}
	if a.header != nil {
		request.Header = a.header.Clone()
	}
	request.Header.Set("Content-Type", "application/json")
	// This uses no proxy, and keeps no connection to a pod that may be gone.
	direct := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: a.tls}}
	response, err := direct.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		return reply, fmt.Errorf("%s %s: %s: %s", method, path, response.Status, reply)
	}
	return reply, err
}

func (a api) do(ctx context.Context, method, host, path, body string) error {
	_, err := a.send(ctx, method, host, path, body)
	return err
}

func get[T any](ctx context.Context, a api, host, path string) (value T, err error) {
	reply, err := a.send(ctx, http.MethodGet, host, path, "")
	if err == nil {
		err = json.Unmarshal(reply, &value)
	}
	return value, err
}
