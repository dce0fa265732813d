package system

import (
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// Recovery is a system's way back from a lost majority. Any field may be left out.
type Recovery struct {
	// Steps are its makers', for a person to follow.
	Steps []string

	// FromSurvivor and FromBackup give the command that fills one member's new volumes, in a pod of its own that has the
	// member's image and environment. The others then join that member empty. Both need DataDir.
	FromSurvivor, FromBackup func(Seed) []string
	// DataDir is where a member keeps its data, or "" if its pod does not show that.
	DataDir func(*Evidence) string
	// StartTogether is set if the seed lists every member, so that the first cannot lead until others have started.
	StartTogether bool
	// OnlySets is set if a new cluster needs pods that Quorate makes.
	OnlySets bool

	// Rejoins is set if an empty member can take the place of one that the driver has taken off the list.
	Rejoins bool
	// WouldNotJoin says why an empty member that starts in a pod would not join the others, or returns "".
	WouldNotJoin func(*Evidence) string
	// AtEachStart is what a person may have to do for a member that has started, as in "unseal it".
	AtEachStart string
}

// Seed is what the command that fills a member's new volumes is told.
type Seed struct {
	// Evidence is of the member's main container.
	*Evidence
	Membership *v1alpha1.MembershipSpec
	Self       driver.Peer
	// Peers includes Self.
	Peers []driver.Peer
	// DataDir is empty so far. Source is the survivor's data directory, or the backup's file, and can only be read.
	DataDir, Source string
	// ID differs from one recovery to the next.
	ID string
	// Revision is the highest that a client may have seen.
	Revision int64
}

// SeedScratch is a directory that the command may write to, and that goes with its pod.
const SeedScratch = "/quorate/scratch"

// Script is the command that runs a script.
// That gets the data directory and the source as $data and $source, and then the arguments.
func (s Seed) Script(script string, args ...string) []string {
	return append([]string{"sh", "-euc", scriptPrelude + script, "seed", s.DataDir, s.Source}, args...)
}

// scriptPrelude has what the scripts of all systems use.
const scriptPrelude = `data=$1 source=$2 scratch=` + SeedScratch + `
shift 2
mkdir -p "$data"
copy_source() {
	for file in "$source"/*; do
		[ "${file##*/}" = lost+found ] || cp -Rp "$file" "$data/"
	done
}
start_server() {
	"$@" >$scratch/log 2>&1 &
	server=$!
}
# This repeats a command until it succeeds, for as long as the server runs and at most 600 times.
await() {
	tries=0
	until "$@" >$scratch/last 2>&1; do
		tries=$((tries + 1))
		if [ $tries -ge 600 ] || ! kill -0 $server 2>/dev/null; then
			tail -n 5 $scratch/log $scratch/last
			exit 1
		fi
		sleep 1
	done
}
stop_server() {
	kill $server
	wait $server || true
	sync
}
`
