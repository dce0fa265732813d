// Package rabbitmq is what Quorate knows of RabbitMQ.
package rabbitmq

import (
	_ "embed"

	"quorate.dev/quorate/pkg/controller/system"
)

//go:embed recipe.yaml
var recipe []byte

// Family is its entry in the catalogue.
var Family = system.Family{
	Profiles: []system.Profile{
		{
			Name: "rabbitmq", Votes: true, Data: system.DataNotCopied, Recipe: recipe, Driver: system.ByRecipe("rabbitmq"),
			Remove: "rabbitmqctl stop_app on MEMBER, then rabbitmqctl forget_cluster_node on another node",
			Recovery: system.Recovery{Steps: []string{
				"Run rabbitmqctl forget_cluster_node for each lost node, on a survivor.",
				"A quorum queue that has lost its majority for good has to be deleted and declared again.",
			}},
		},
	},
	Products: []system.Product{{
		Name: "RabbitMQ", Images: []string{"rabbitmq"}, Port: 5672, DataPath: "/var/lib/rabbitmq",
		Programs: []string{"rabbitmq-server"}, PeerPort: 25672,
	}},
	Profile:     "rabbitmq",
	Replication: system.Majority,
	Refine:      refine,
	Clients:     []string{"rabbitmqctl"},
	Connect:     connect,
	SetWarning:  noCredentials,
	// A node that restarts does not finish booting until it has reached its peers, and only a ping passes before that.
	QuorumProbe: system.ProbeSigns{
		With: []string{" check_", "node_health_check", "await_startup", "/api/", "tcp 5672", "tcp 5671"},
	},
}

// A quorum queue has three members by default, however many nodes there are.
func refine(id *system.Identity, _ *system.Evidence) bool {
	id.Sharded = true
	return true
}
