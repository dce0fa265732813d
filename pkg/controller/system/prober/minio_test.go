package prober

import (
	"net/http"
	"testing"

	"quorate.dev/quorate/pkg/controller/system/wire/recording"
)

func TestMinIOIncidents(t *testing.T) {
	says := func(name, request string, status int, header, value string) func(*recording.Recording) {
		return func(r *recording.Recording) {
			reply := r.Replies[name][request]
			reply.Status = status
			reply.Headers = http.Header{header: {value}}
			r.Replies[name][request] = reply
		}
	}
	offline := says("minio-0", "cluster", http.StatusServiceUnavailable, "X-Minio-Server-Status", "offline")
	needed := says("minio-1", "maintenance", http.StatusPreconditionFailed, "X-Minio-Write-Quorum", "2")
	play(t, "minio", map[string]incident{
		"a member that its peers reject": {offline,
			"minio-0: it is starting, or waits for peers that have its own binary and settings; spares 1 of 0"},
		"whose restart no hold may prevent": {
			inTurn(needed, offline),
			"minio-0: it is starting, or waits for peers that have its own binary and settings; spares 1 of 0",
		},
		"one that is cut off": {says("minio-0", "cluster", http.StatusServiceUnavailable, "X-Minio-Write-Quorum", "2"),
			"minio-0: it reaches too few drives for a write quorum; spares 1 of 0"},
		"a drive that heals": {says("minio-2", "maintenance", http.StatusPreconditionFailed, "X-Minio-Healing-Drives", "1"),
			"hold: drives are healing: 1; spares 1 of 0"},
		"a drive that has failed": {needed,
			"hold: minio-1 reaches too few drives of other members for a write quorum; spares 1 of 0"},
		"two members, which can spare none": {inTurn(only(2), needed), "spares 0 of 0"},
	})
}
