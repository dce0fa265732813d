package valkeydriver

import (
	"errors"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// server is the answer to INFO.
type server struct {
	primary, loading, linked, syncing, appendOnly bool
	runID, follows, replicationID                 string
	offset                                        int64
	// writable is set for a replica that takes writes.
	writable bool
	// pausesWrites is set from Redis 6.2 on, and coordinates from Valkey 9 on.
	pausesWrites, coordinates bool
}

// info asks for one section at a time, since Redis takes several only from 7.0 on.
func (p *process) info() (string, error) {
	var all strings.Builder
	for _, section := range []string{"server", "persistence", "replication"} {
		text, err := p.text("INFO", section)
		if err != nil {
			return "", err
		}
		all.WriteString(text)
	}
	return all.String(), nil
}

func fieldsOf(info string) map[string]string {
	fields := map[string]string{}
	for line := range strings.Lines(info) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		fields[key] = value
	}
	return fields
}

func coordinates(fields map[string]string) bool {
	major, _, _ := strings.Cut(fields["valkey_version"], ".")
	number, _ := strconv.Atoi(major) // Redis has none.
	return number >= 9
}

// pausesWrites goes by the version of Redis, which Valkey gives too.
func pausesWrites(fields map[string]string) bool {
	redis, err := version.ParseGeneric(fields["redis_version"])
	return err == nil && redis.AtLeast(version.MajorMinor(6, 2))
}

func parseInfo(info string) (server, error) {
	fields := fieldsOf(info)
	offset, err := strconv.ParseInt(fields["master_repl_offset"], 10, 64)
	if role := fields["role"]; err != nil || (role != "master" && role != "slave") {
		return server{}, errors.New("its INFO has no role and offset; check the port in spec.membership")
	}
	return server{
		primary:       fields["role"] == "master",
		loading:       fields["loading"] != "0",
		linked:        fields["master_link_status"] == "up",
		syncing:       fields["master_sync_in_progress"] == "1",
		follows:       fields["master_host"],
		offset:        offset,
		coordinates:   coordinates(fields),
		appendOnly:    fields["aof_enabled"] == "1",
		runID:         fields["run_id"],
		replicationID: fields["master_replid"],
		writable:      fields["slave_read_only"] == "0",
		pausesWrites:  pausesWrites(fields),
	}, nil
}
