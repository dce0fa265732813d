package recording

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

// complete infers what a recording from an earlier release lacks, since its driver did not yet ask for that.
// This is good enough for a replay, which changes nothing. No driver goes by such evidence on a live system.
func (r *Recording) complete() {
	recipe := r.Membership.Recipe
	switch {
	case r.Membership.Valkey != nil:
		r.inferRunIDs()
	case recipe != nil && recipe.Name == "opensearch":
		r.inferStores()
	}
}

func (r *Recording) keepJSON(member, request string, value any) {
	body, _ := json.Marshal(value) // Each value is of plain strings and numbers.
	r.keep(member, request, Reply{Reply: wire.Reply{Status: http.StatusOK, Body: body}})
}

// frozenIndex is the name that Elasticsearch's lifecycle management gives to a searchable snapshot.
// Any other index may have it too.
var frozenIndex = regexp.MustCompile(`^partial-.+-[0-9]{6}$`)

// inferStores makes OpenSearch's reply about the indices' settings from their names.
func (r *Recording) inferStores() {
	type index struct {
		Settings map[string]string `json:"settings"`
	}
	for member, replies := range r.Replies {
		var health struct {
			Indices map[string]struct{} `json:"indices"`
		}
		if _, asked := replies["stores"]; asked || json.Unmarshal(replies["health"].Body, &health) != nil {
			continue
		}
		stores := map[string]index{}
		for name := range health.Indices {
			if frozenIndex.MatchString(name) {
				stores[name] = index{Settings: map[string]string{"index.store.type": "snapshot"}}
			}
		}
		if len(stores) > 0 {
			r.keepJSON(member, "stores", stores)
		}
	}
}

// sentinelEntry is a server in a Sentinel's list. Earlier releases recorded no RunID and no Port.
type sentinelEntry struct {
	Name      string   `json:"name"`
	Address   string   `json:"address"`
	Port      string   `json:"port,omitempty"`
	RunID     string   `json:"runID"`
	Flags     []string `json:"flags"`
	Priority  int      `json:"priority"`
	Quorum    int      `json:"quorum"`
	Replicas  int      `json:"replicas"`
	Sentinels int      `json:"sentinels"`
}

// sentinelEntries is empty if the reply is no such list.
func (r *Recording) sentinelEntries(member, request string) (entries []sentinelEntry) {
	if json.Unmarshal(r.Replies[member][request].Body, &entries) != nil {
		return nil
	}
	return entries
}

// inferRunIDs gives each Valkey server that can be matched its member's name as a run ID,
// in its INFO and in the Sentinels' lists.
func (r *Recording) inferRunIDs() {
	members := r.membersByAddress()
	if members == nil {
		return
	}
	for _, member := range members {
		info := r.Replies[member]["info"]
		info.Body = append(info.Body, "\nrun_id:"+member+"\n"...) // The last of a field's lines counts.
		r.keep(member, "info", info)
		for _, request := range []string{"primaries", "replicas"} {
			entries := r.sentinelEntries(member, request)
			for i, entry := range entries {
				entries[i].RunID = members[entry.Address]
			}
			if entries != nil {
				r.keepJSON(member, request, entries)
			}
		}
	}
}

// membersByAddress matches only a set at rest, under outside addresses: one member is a primary, the rest are linked to
// its Sentinel's primary, and that Sentinel sees as many replicas, so alike that it does not matter which is whose.
func (r *Recording) membersByAddress() map[string]string {
	says := func(member driver.Peer, line string) bool {
		return slices.Contains(strings.Fields(string(r.Replies[member.Name]["info"].Body)), line)
	}
	unmatched := func(entry sentinelEntry) bool {
		name := driver.NameOf(entry.Address, r.Members)
		isMember := slices.ContainsFunc(r.Members, func(member driver.Peer) bool { return member.Name == name })
		reachable := !slices.Contains(entry.Flags, "s_down") && !slices.Contains(entry.Flags, "disconnected")
		return entry.RunID == "" && entry.Port == "" && reachable && !isMember
	}
	i := slices.IndexFunc(r.Members, func(member driver.Peer) bool { return says(member, "role:master") })
	if i < 0 {
		return nil
	}
	leader := r.Members[i].Name
	others := slices.Delete(slices.Clone(r.Members), i, i+1)
	primaries := r.sentinelEntries(leader, "primaries")
	replicas := r.sentinelEntries(leader, "replicas")
	if len(primaries) != 1 || !unmatched(primaries[0]) || len(others) == 0 || len(others) != len(replicas) {
		return nil
	}
	members := map[string]string{primaries[0].Address: leader}
	for j, replica := range replicas {
		follows := says(others[j], "master_link_status:up") && says(others[j], "master_host:"+primaries[0].Address)
		if !follows || !unmatched(replica) || replica.Priority != replicas[0].Priority {
			return nil
		}
		members[replica.Address] = others[j].Name
	}
	return members
}
