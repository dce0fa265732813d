package main

import (
	"context"
	"errors"
	"slices"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/convert"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/manifest"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/systems"
	"quorate.dev/quorate/pkg/controller/system"
)

// edit is the files that plan or validate is given, with those of --from.
type edit struct {
	*plugin
	planOptions
	stream, baselines *manifest.Stream
	// candidates starts as the sets and guards of the stream.
	candidates []candidate
	// config has the stream's ConfigMaps and Secrets.
	config system.Sources
}

func (p *plugin) readEdit(o planOptions) (e *edit, err error) {
	if o.from == "-" && slices.Contains(o.files, "-") {
		return nil, unreadableError{errors.New("only one of -f and --from can be standard input")}
	}
	e = &edit{plugin: p, planOptions: o, baselines: &manifest.Stream{}}
	if o.from != "" {
		if e.baselines, err = p.read(o.from); err != nil {
			return nil, err
		}
	}
	if e.stream, err = p.read(o.files...); err != nil {
		return nil, err
	}
	e.candidates = candidatesIn(e.stream)
	e.config = systems.InFiles(e.stream.Objects(), p.namespaceFor(e.stream.Objects()))
	return e, nil
}

// addGuards adds the guards of the stream's StatefulSets, where the stream does not have
// them itself. They come from the baselines, or with none from the cluster.
func (e *edit) addGuards(ctx context.Context) error {
	var found []candidate
	listed := indexBy(e.candidates, resource.statefulSets)
	earlier := indexBy(candidatesIn(e.baselines), resource.statefulSets)
	for _, object := range e.stream.Objects() {
		beside := func(c candidate) bool { return convert.Together(object, c.resource) }
		if !isStatefulSet(object) || slices.ContainsFunc(listed[object.GetName()], beside) {
			continue
		}
		known := earlier[object.GetName()]
		if e.from == "" {
			n, err := e.namespaceOf(object)
			if err != nil {
				return err
			}
			guard, err := n.GuardOf(ctx, object.GetName())
			if err != nil {
				return err
			}
			if guard != nil {
				known = []candidate{{Object: object, resource: quorumGuard{guard}}}
			}
		}
		if i := slices.IndexFunc(known, beside); i >= 0 {
			found = append(found, known[i])
			for _, name := range known[i].resource.statefulSets() {
				listed[name] = append(listed[name], known[i])
			}
		}
	}
	e.candidates = append(e.candidates, found...)
	return nil
}

// indexBy lists the candidates that decode under each of their keys.
func indexBy[K comparable](candidates []candidate, keys func(resource) []K) map[K][]candidate {
	index := map[K][]candidate{}
	for _, c := range candidates {
		if c.resource != nil {
			for _, key := range keys(c.resource) {
				index[key] = append(index[key], c)
			}
		}
	}
	return index
}
