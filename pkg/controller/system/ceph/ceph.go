// Package ceph is what Quorate knows of Ceph.
package ceph

import (
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

// Family is its entry in the catalogue.
var Family = system.Family{
	Profiles: []system.Profile{
		{
			Name: "ceph-mon", Hosts: v1alpha1.HostsRequired, Votes: true, Data: system.DataNotCopied,
			Remove: "ceph mon remove NAME, with the monitor name of MEMBER",
		},
		{Name: "ceph-osd", Policy: v1alpha1.PolicyDomain, Data: system.DataNotCopied},
		stateless("ceph-osd-prepare", v1alpha1.HostsPreferred),
		stateless("ceph-rgw", v1alpha1.HostsRequired),
		stateless("ceph-mds", v1alpha1.HostsRequired),
		stateless("ceph-nfs", v1alpha1.HostsRequired),
		stateless("ceph-rbd-mirror", v1alpha1.HostsNone),
	},
	Products: []system.Product{{Name: "Ceph", Images: []string{"ceph"}, DataPath: "/var/lib/ceph"}},
	Parts:    parts,
	Refine:   refine,
}

func stateless(name string, hosts v1alpha1.Hosts) system.Profile {
	return system.Profile{
		Name:          name,
		Policy:        v1alpha1.PolicyOneAtATime,
		WhenNoneSpare: v1alpha1.NoneSpareAllow,
		Hosts:         hosts,
		Data:          system.DataNone,
	}
}

var parts = []system.Part{
	{Role: "monitors", Profile: "ceph-mon", Replication: system.Majority, Words: []string{"mon"}},
	{Role: "OSDs", Profile: "ceph-osd", Replication: system.Shards, Words: []string{"osd"}},
	{Role: "gateways", Profile: "ceph-rgw", Replication: system.Stateless, Words: []string{"rgw", "radosgw"}},
	{Role: "metadata servers", Profile: "ceph-mds", Replication: system.Stateless, Words: []string{"mds"}},
	{Role: "NFS servers", Profile: "ceph-nfs", Replication: system.Stateless, Words: []string{"nfs", "ganesha"}},
	{Role: "RBD mirrors", Profile: "ceph-rbd-mirror", Replication: system.Stateless, Words: []string{"mirror"}},
}

var daemons = []string{"ceph-mon", "ceph-osd", "ceph-mds", "radosgw"}

func refine(id *system.Identity, e *system.Evidence) bool {
	daemon := ""
	if i := slices.IndexFunc(e.Command, func(word string) bool { return slices.Contains(daemons, word) }); i >= 0 {
		daemon = e.Command[i]
	}
	id.ChoosePart(parts, e, daemon)
	if id.Replication == system.Shards {
		id.Storage = system.DiskUnused // An OSD may own a raw device, which is no volume.
	}
	return true
}
