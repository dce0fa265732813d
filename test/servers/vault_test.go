//go:build e2e && linux

package servers

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

func vaultURL(ordinal int, path string) string {
	return "http://" + podIP(ordinal) + ":8200/v1/sys/" + path
}

// startVault starts and unseals each server, with the storage stanza that it is given for a directory.
func (s *system) startVault(storage func(dir string) string) {
	vault := s.fetch(fetch.Conda("vault=2.0.1").Join("bin/vault"))
	for _, peer := range s.members {
		file := s.write(peer.Name+"/vault.hcl", storage(s.path(peer.Name)), "disable_mlock = true",
			fmt.Sprintf("listener \"tcp\" {\naddress = \"%s:8200\"\ntls_disable = true\n}", peer.IP),
			fmt.Sprintf("api_addr = \"http://%s:8200\"\ncluster_addr = \"https://%[1]s:8201\"", peer.IP))
		s.start(peer.Name, s.command(nil, vault, "server", "-config", file))
	}
	var made struct{ Keys []string }
	s.must(json.Unmarshal(s.put(vaultURL(0, "init"), `{"secret_shares": 1, "secret_threshold": 1}`), &made))
	for i := range s.members {
		s.put(vaultURL(i, "unseal"), `{"key": "`+made.Keys[0]+`"}`)
	}
}

func TestVaultOnFiles(t *testing.T) {
	s := newSystem(t, "vault", 1, driver.Config{Access: driver.Access{Token: "unused"}})
	s.startVault(func(dir string) string { return fmt.Sprintf(`storage "file" { path = %q }`, dir) })
	s.await("a healthy server", s.whole)
}

// The recipe sends this request only to versions that have no status 474, but every version answers it alike.
func TestVaultStandbyPassesOnARequestThatDoesNothing(t *testing.T) {
	s := newSystem(t, "vault", 2, driver.Config{})
	s.startVault(func(dir string) string {
		return fmt.Sprintf("storage \"raft\" {\npath = %q\nretry_join { leader_api_addr = \"http://%s:8200\" }\n}",
			dir, podIP(0))
	})
	s.await("two healthy servers", s.whole)
	status := func() int {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, vaultURL(1, "step-down"), nil)
		s.must(err)
		response, err := http.DefaultTransport.RoundTrip(request)
		s.must(err)
		defer response.Body.Close()
		return response.StatusCode
	}
	if got := status(); got != http.StatusMethodNotAllowed {
		t.Errorf("a standby that is in touch gives %d", got)
	}
	s.kill("db-0")
	if got := status(); got != http.StatusTemporaryRedirect {
		t.Errorf("a standby that is out of touch gives %d", got)
	}
}
