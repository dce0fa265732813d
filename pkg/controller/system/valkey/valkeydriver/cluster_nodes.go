package valkeydriver

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

const slotCount = 16384

// node is one line of CLUSTER NODES.
type node struct {
	id string
	// ip and hostname are what it announces. Each may be empty.
	ip, hostname string
	// follows is the ID of a replica's primary, and is empty for a primary.
	follows string
	// epoch settles which of two nodes that claim a slot has it.
	epoch uint64
	slots []slotRange
	// failed is the verdict of most primaries. unreachable is also set on the word of the one node that was asked.
	failed, unreachable bool
	// migrating is set if it gives or takes a slot. Only a node's own line shows that.
	migrating bool
}

type slotRange struct{ first, last int }

var errNodes = errors.New("its CLUSTER NODES does not have the form of a list of nodes")

// parseNodes leaves out the nodes that are only being met, whose IDs are made up.
func parseNodes(list string) (nodes map[string]node, self node, _ error) {
	nodes = map[string]node{}
	claimed := 0
	for line := range strings.Lines(list) {
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		n, flags, err := parseNode(fields)
		if err != nil {
			return nil, node{}, err
		}
		// No slot has two owners in one list, so this also bounds the work on it.
		for _, r := range n.slots {
			claimed += r.last - r.first + 1
		}
		if claimed > slotCount {
			return nil, node{}, errNodes
		}
		if slices.Contains(flags, "myself") {
			self = n
		}
		if !slices.Contains(flags, "handshake") {
			nodes[n.id] = n
		}
	}
	if _, listed := nodes[self.id]; !listed {
		return nil, node{}, errNodes
	}
	return nodes, self, nil
}

// parseNode reads: ID, ip:port@bus[,hostname], flags, primary, ping sent, pong received, epoch, link, and any slots.
func parseNode(fields []string) (n node, flags []string, err error) {
	if len(fields) < 8 {
		return n, nil, errNodes
	}
	n.id = fields[0]
	flags = strings.Split(fields[2], ",")
	address, names, _ := strings.Cut(fields[1], ",")
	n.ip = address[:max(strings.LastIndexByte(address, ':'), 0)] // An IPv6 address has no brackets here.
	n.hostname, _, _ = strings.Cut(names, ",")
	if fields[3] != "-" {
		n.follows = fields[3]
	}
	if n.epoch, err = strconv.ParseUint(fields[6], 10, 64); err != nil {
		return n, nil, errNodes
	}
	n.failed = slices.Contains(flags, "fail")
	n.unreachable = n.failed || slices.Contains(flags, "fail?") || slices.Contains(flags, "noaddr") || fields[7] != "connected"
	for _, slots := range fields[8:] {
		if strings.HasPrefix(slots, "[") {
			n.migrating = true
			continue
		}
		r, err := parseSlots(slots)
		if err != nil {
			return n, nil, err
		}
		n.slots = append(n.slots, r)
	}
	return n, flags, nil
}

func parseSlots(text string) (slotRange, error) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.Atoi(from)
	last, lastErr := strconv.Atoi(to)
	if firstErr != nil || lastErr != nil || first > last || last >= slotCount {
		return slotRange{}, errNodes
	}
	return slotRange{first, last}, nil
}

// name is a pod's, if the node announces that pod's address or DNS name. Otherwise it is the address.
func (n node) name(members []driver.Peer) string {
	switch {
	case n.hostname != "":
		return driver.NameOf(n.hostname, members)
	case n.ip != "":
		return driver.NameOf(n.ip, members)
	}
	return "a node with no address"
}
