// Package typesense is what Quorate knows of Typesense.
package typesense

import "quorate.dev/quorate/pkg/controller/system"

// Family is its entry in the catalogue.
var Family = system.Family{
	Products: []system.Product{
		{
			Name:     "Typesense",
			Images:   []string{"typesense"},
			Port:     8108,
			DataPath: "/data",
			Programs: []string{"typesense-server"},
			PeerPort: 8107,
		},
	},
	Replication: system.Majority,
}
