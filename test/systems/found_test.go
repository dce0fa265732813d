//go:build e2e

package systems

import (
	"bufio"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"quorate.dev/quorate/test/load"
)

// unsealVault initialises Vault, and unseals every member that starts, for as long as the test runs.
func unsealVault(r *run) {
	ctx := r.T.Context()
	config := r.login.TLS
	var key string
	r.Eventually("Vault is initialised", func() (err error) {
		key, r.login.Password, err = load.InitVault(ctx, r.hosts(1)[0], config)
		return err
	})
	var unsealing sync.WaitGroup
	for _, host := range r.hosts(5) {
		unseal := func(ctx context.Context) { load.UnsealVault(ctx, host, key, config) }
		unsealing.Go(func() { wait.UntilWithContext(ctx, unseal, 500*time.Millisecond) })
	}
	r.T.Cleanup(unsealing.Wait)
}

func foundVault(r *run) {
	unsealVault(r)
	// The example needs no token, and has none.
	r.rest()
	r.probe("no-token")
	giveVaultToken(r, "quorumset")
}

// foundVaultWithToken swaps the root token for the one that the pods are given.
func foundVaultWithToken(r *run) {
	token := r.login.Password
	unsealVault(r)
	r.setPassword(token)
}

// giveVaultToken lets the driver of a set or a guard read and change the list of voters.
func giveVaultToken(r *run, kind string) {
	r.Apply(r.Kubectl("create", "secret", "generic", "vault-token", "--from-literal=token="+r.login.Password+"\n",
		"--dry-run=client", "-o", "yaml"))
	r.Kubectl("patch", kind, r.name, "--type=merge", "-p",
		`{"spec":{"membership":{"recipe":{"credentialsSecret":"vault-token"}}}}`)
}

// foundMongoDB connects through a port-forward, since MongoDB lets in only its own loopback until it has a user.
func foundMongoDB(r *run) {
	r.Eventually("the pods exist", func() error {
		_, err := r.TryKubectl("", "get", "pod/mongodb-0", "pod/mongodb-1", "pod/mongodb-2")
		return err
	})
	r.Kubectl("wait", "pod", "-l", "app=mongodb", "--for=condition=Ready", "--timeout=3m")
	try := 0
	r.Eventually("the replica set has a user", func() error {
		ctx, cancel := context.WithTimeout(r.T.Context(), 20*time.Second)
		defer cancel()
		forward := r.Cluster.Kubectl(ctx, "-n", r.Namespace, "port-forward", "--address=127.0.0.1",
			fmt.Sprint("mongodb-", try%3), ":27017")
		try++
		out, err := forward.StdoutPipe()
		r.Must(err)
		r.Must(forward.Start())
		defer func() {
			cancel()
			_ = forward.Wait()
		}()
		line, err := bufio.NewReader(out).ReadString('\n')
		if err != nil {
			return err
		}
		address := strings.Fields(line)[2]
		return load.FoundMongoDB(ctx, address, r.login, "mongodb-0.mongodb", "mongodb-1.mongodb", "mongodb-2.mongodb")
	})
}
