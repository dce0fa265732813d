// Package drivertest lets a test read what a driver makes of some answers.
package drivertest

import (
	"fmt"
	"strings"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// Summary gives the answers to members called db-0 and so on,
// at 10.0.0.0 and so on, and describes the view in one line.
func Summary[T any](viewOf func([]driver.Peer, []*driver.Answer[T]) driver.View, given []driver.Answer[T]) string {
	var members []driver.Peer
	var answers []*driver.Answer[T]
	for i, said := range given {
		said.Peer = driver.Peer{Name: fmt.Sprint("db-", i), Ordinal: i, Run: driver.Run{IP: fmt.Sprint("10.0.0.", i)}}
		members = append(members, said.Peer)
		answers = append(answers, &said)
	}
	view := viewOf(members, answers)

	var parts []string
	add := func(applies bool, text string) {
		if applies {
			parts = append(parts, text)
		}
	}
	for _, peer := range members {
		report := view.Reports[peer.Name]
		add(!report.Healthy, peer.Name+": "+report.Message)
		add(report.Critical != "", peer.Name+" is critical")
		add(report.Unelectable, peer.Name+" is unelectable")
		add(report.Role == v1alpha1.RoleLeader, peer.Name+" leads")
	}
	for _, listed := range view.List {
		add(listed.Down, listed.Name+" is down")
	}
	add(view.Hold != "", "hold: "+view.Hold)
	add(view.List == nil, "no list")
	add(view.List != nil, fmt.Sprint(len(view.List), " voters"))
	return strings.Join(parts, "; ")
}
