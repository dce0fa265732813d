package load

import (
	"context"
	"net/http"
	"strings"
)

type openSearch struct {
	api
	password string
}

// NewOpenSearch writes to an index that has three shards, each with one replica.
func NewOpenSearch(_ context.Context, login Login) System {
	return openSearch{api{port: 9200, header: login.basicAuth(), tls: login.TLS}, login.Password}
}

func (o openSearch) Prepare(ctx context.Context, host string) error {
	return o.do(ctx, http.MethodPut, host, "/load",
		`{"settings": {"number_of_shards": 3, "number_of_replicas": 1, "max_result_window": 100000, "refresh_interval": -1}}`)
}

func (o openSearch) SetPassword(ctx context.Context, hosts []string, password string) error {
	return o.do(ctx, http.MethodPut, hosts[0], "/_plugins/_security/api/account",
		`{"current_password": "`+o.password+`", "password": "`+password+`"}`)
}

func (o openSearch) Write(ctx context.Context, host, key string) error {
	return o.do(ctx, http.MethodPut, host, "/load/_doc/"+key, "{}")
}

func (o openSearch) Keys(ctx context.Context, host string) (keys []string, err error) {
	// After a StatefulSet's rollout, the last member may have yet to join.
	if err := o.do(ctx, http.MethodGet, host, "/_cluster/health?wait_for_status=green", ""); err != nil {
		return nil, err
	}
	if err := o.do(ctx, http.MethodPost, host, "/load/_refresh", ""); err != nil {
		return nil, err
	}
	type hit struct {
		ID string `json:"_id"`
	}
	found, err := get[struct{ Hits struct{ Hits []hit } }](ctx, o.api, host,
		"/load/_search?size=100000&_source=false&allow_partial_search_results=false")
	for _, hit := range found.Hits.Hits {
		keys = append(keys, hit.ID)
	}
	return keys, err
}

func (o openSearch) Leads(ctx context.Context, host string) bool {
	name, err := o.send(ctx, http.MethodGet, host, "/_cat/cluster_manager?local=true&h=node&format=text", "")
	return err == nil && strings.HasPrefix(host, strings.TrimSpace(string(name))+".")
}

// Size is -1 while a setting of Quorate's is left behind.
func (o openSearch) Size(ctx context.Context, hosts []string) (int, error) {
	type clusterSettings struct{ Transient map[string]string }
	settings, err := get[clusterSettings](ctx, o.api, hosts[0], "/_cluster/settings?flat_settings=true")
	if err != nil || len(settings.Transient) > 0 {
		return -1, err
	}
	health, err := get[struct {
		Nodes int `json:"number_of_nodes"`
	}](ctx, o.api, hosts[0], "/_cluster/health")
	return health.Nodes, err
}
