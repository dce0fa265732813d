package main

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestEveryMutantStillApplies(t *testing.T) {
	for _, m := range mutants {
		if _, _, err := m.source("../.."); err != nil {
			t.Error(err)
		}
	}
}

func TestEveryCheckOfTheGateHasAMutant(t *testing.T) {
	text, err := os.ReadFile("../../pkg/controller/" + table)
	covered := slices.DeleteFunc(slices.Clone(mutants), func(m mutant) bool { return m.file != table })
	if rows := strings.Count(string(text), ", (*gate)."); err != nil || rows != len(covered) {
		t.Errorf("%d checks have %d mutants, with error %v", rows, len(covered), err)
	}
}
