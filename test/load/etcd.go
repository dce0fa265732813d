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

// Etcd talks to etcd members through their JSON gateway. Unlike the gRPC
// client it never backs off, so a gap in its writes is etcd's own.
type Etcd struct {
	scheme string
	client *http.Client
	// token is "" while authentication is off.
	token string
}

// NewEtcd returns a client, which uses TLS if config is not nil.
func NewEtcd(config *tls.Config) Etcd {
	scheme := "http"
	if config != nil {
		scheme = "https"
	}
	return Etcd{
		scheme: scheme,
		client: &http.Client{Transport: &http.Transport{TLSClientConfig: config, MaxIdleConnsPerHost: 8}},
	}
}

type keyValue struct {
	Key      []byte `json:"key"`
	Value    []byte `json:"value,omitempty"`
	RangeEnd []byte `json:"range_end,omitempty"`
}

func call[Response, Request any](ctx context.Context, e Etcd, host, path string, request Request) (Response, error) {
	var response Response
	body, err := json.Marshal(request)
	if err != nil {
		return response, err
	}
	url := e.scheme + "://" + host + ":2379/v3/" + path
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return response, err
	}
	if e.token != "" {
		post.Header.Set("Authorization", e.token)
	}
	reply, err := e.client.Do(post)
	if err != nil {
		return response, err
	}
	defer func() { _ = reply.Body.Close() }()
	if body, err = io.ReadAll(reply.Body); err != nil {
		return response, err
	}
	if reply.StatusCode != http.StatusOK {
		return response, fmt.Errorf("%s: %s", reply.Status, body)
	}
	return response, json.Unmarshal(body, &response)
}

// Write stores a key.
func (e Etcd) Write(ctx context.Context, host, key string) error { return e.Put(ctx, host, key, "x") }

// Put stores a value.
func (e Etcd) Put(ctx context.Context, host, key, value string) error {
	_, err := call[struct{}](ctx, e, host, "kv/put", keyValue{Key: []byte(key), Value: []byte(value)})
	return err
}

// Get reads a value, by a linearizable read.
func (e Etcd) Get(ctx context.Context, host, key string) (string, error) {
	response, err := call[struct{ Kvs []keyValue }](ctx, e, host, "kv/range", keyValue{Key: []byte(key)})
	if len(response.Kvs) == 0 {
		return "", err
	}
	return string(response.Kvs[0].Value), err
}

// Voters names the members that vote, by a linearizable read.
func (e Etcd) Voters(ctx context.Context, host string) ([]string, error) {
	type member struct {
		Name      string
		IsLearner bool
	}
	request := map[string]bool{"linearizable": true}
	response, err := call[struct{ Members []member }](ctx, e, host, "cluster/member/list", request)
	var names []string
	for _, m := range response.Members {
		if !m.IsLearner {
			names = append(names, m.Name)
		}
	}
	return names, err
}

// Keys lists all keys, by a linearizable read.
func (e Etcd) Keys(ctx context.Context, host string) ([]string, error) {
	everyKey := keyValue{Key: []byte{0}, RangeEnd: []byte{0}}
	response, err := call[struct{ Kvs []keyValue }](ctx, e, host, "kv/range", everyKey)
	var keys []string
	for _, kv := range response.Kvs {
		keys = append(keys, string(kv.Key))
	}
	return keys, err
}

// Revision is the store's, by a linearizable read.
func (e Etcd) Revision(ctx context.Context, host string) (int64, error) {
	response, err := call[struct {
		Header struct {
			Revision int64 `json:"revision,string"`
		}
	}](ctx, e, host, "kv/range", keyValue{Key: []byte{0}})
	return response.Header.Revision, err
}
