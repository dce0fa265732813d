package recovery

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/shell"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
)

// Procedure is a list of steps, of which an earlier run may have done the first.
type Procedure struct {
	// Warning is what the user has to accept.
	Warning string
	Steps   []Step

	*System
	record *record
}

// Step is safe to repeat until the next has begun.
type Step struct {
	Title string
	run   func(context.Context) error
}

// Done is how many steps an earlier run has done.
func (p *Procedure) Done() int { return p.record.Done }

func (p *Procedure) add(run func(context.Context) error, format string, args ...any) {
	p.Steps = append(p.Steps, Step{Title: fmt.Sprintf(format, args...), run: run})
}

// procedure lists the steps of a record, unless there is an error. The same record always gives the same steps.
func (s *System) procedure(r *record, err error) (*Procedure, error) {
	if err != nil {
		return nil, err
	}
	p := &Procedure{System: s, record: r}
	switch r.Kind {
	case recovering:
		p.Warning = MayLoseWrites
		p.addRecovery()
	case restoring:
		p.Warning = "All that was written since the backup is lost, and the system is out of service until the restore has ended."
		p.addRestore()
	case replacing:
		p.Warning = r.Source + " starts again with no data, and copies it from the others."
		p.addReplacement()
	case undoing:
		p.Warning = "The members go back to the data that they had before. All that was written since is set aside."
		p.addUndo()
	}
	if !r.WasPaused {
		p.add(func(ctx context.Context) error { return p.Owner.Annotate(ctx, v1alpha1.AnnotationPaused, nil) },
			"Resume %s", s.Set.Name)
	}
	return p, nil
}

// addPause keeps the controller from restarting or replacing anything meanwhile.
// Unlike a suspension, it leaves a guard's holds in force.
func (p *Procedure) addPause() {
	p.add(func(ctx context.Context) error { return p.Owner.Annotate(ctx, v1alpha1.AnnotationPaused, new("true")) },
		"Pause %s", p.Set.Name)
}

func (p *Procedure) addRecovery() {
	r := p.record
	p.addPause()
	// The user may have taken long to answer.
	p.add(p.checkSurvivor, "Check again that there is no leader, and that %s is the most advanced", r.Source)
	for _, m := range r.Members {
		if m.Name != r.Source {
			p.addStop(m)
		}
	}
	if r.Seed == nil {
		p.add(p.force, "Make %s a cluster of its own", r.Source)
		p.addStarts()
		return
	}
	for _, m := range r.Members {
		if m.Name == r.Source {
			p.addStop(m)
		}
	}
	p.add(p.fill, "Make a new cluster from a copy of the data of %s, on new volumes for %s", r.Source, r.Members[0].Name)
	p.addStarts()
}

// addRestore reads the backup first, so that one which is missing or damaged stops no member.
func (p *Procedure) addRestore() {
	r := p.record
	p.add(p.fill, "Restore %s onto new volumes for %s", r.Source, r.Members[0].Name)
	p.addPause()
	for _, m := range r.Members {
		p.addStop(m)
	}
	p.addStarts()
}

func (p *Procedure) addReplacement() {
	m := p.record.Members[0]
	p.addPause()
	p.add(func(ctx context.Context) error {
		_, err := p.mayReplace(ctx, m.Name)
		return err
	}, "Check again that the others can do without %s", m.Name)
	p.addStop(m)
	if p.profile().Recovery.Rejoins {
		p.add(func(ctx context.Context) error { return p.unlist(ctx, m.Name) },
			"Take %s off the system's list of members", m.Name)
	}
	p.addStarts()
}

// addUndo waits for no member to be healthy, since the old volumes may have had no quorum.
func (p *Procedure) addUndo() {
	p.addPause()
	for _, m := range p.record.Members {
		p.addStop(m)
	}
	for _, m := range p.record.Members {
		p.add(func(ctx context.Context) error { return p.release(ctx, m) }, "Give %s its old volumes", m.Name)
	}
}

func (p *Procedure) addStop(m *participant) {
	if len(m.Claims) > 0 {
		p.add(func(ctx context.Context) error { return p.stop(ctx, m) },
			"Stop %s, keep it from starting, and set its volumes aside", m.Name)
	}
}

// addStarts lets one empty member in at a time, since several could be a majority of their own.
func (p *Procedure) addStarts() {
	r := p.record
	recovery := p.profile().Recovery
	together := recovery.StartTogether && r.Seed != nil
	var names []string
	for i, m := range r.Members {
		volumes := "empty volumes"
		if i == 0 && r.Seed != nil {
			volumes = "its new volumes"
		}
		if len(m.Claims) > 0 {
			p.add(func(ctx context.Context) error { return p.start(ctx, m) }, "Start %s on %s", m.Name, volumes)
		}
		names = append(names, m.Name)
		if !together {
			p.addWait(m.Name)
		}
	}
	if together {
		p.addWait(names...)
	}
	p.add(p.checkWhole, "Check that all members are in one cluster")
}

func (p *Procedure) addWait(names ...string) {
	title := "Wait for " + member.List(names) + " to be healthy"
	if chore := p.profile().Recovery.AtEachStart; chore != "" {
		title += "; " + chore
	}
	p.add(func(ctx context.Context) error { return p.awaitHealthy(ctx, names) }, "%s", title)
}

// Run carries out the steps that remain, and gives each the timeout. It calls starting before each.
func (p *Procedure) Run(ctx context.Context, timeout time.Duration, starting func(step int)) error {
	r := p.record
	r.Run = rand.Text()
	if err := p.save(ctx, r); err != nil {
		return err
	}
	for r.Done < len(p.Steps) {
		starting(r.Done)
		stepCtx, cancel := context.WithTimeout(ctx, timeout)
		err := p.Steps[r.Done].run(stepCtx)
		cancel()
		if err != nil {
			return p.failure(ctx, err)
		}
		r.Done++
		r.Finished = r.Done == len(p.Steps)
		if err := p.save(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

// failure says how to go on. If no member has been stopped, it takes the pause back.
func (p *Procedure) failure(ctx context.Context, cause error) error {
	r := p.record
	if r.unfinished() {
		return fmt.Errorf("step %d: %w\nNo volume is lost. To go on from here, run:\n  %s", r.Done+1, cause, p.commandOf(r))
	}
	if !r.WasPaused {
		if err := p.Owner.Annotate(context.WithoutCancel(ctx), v1alpha1.AnnotationPaused, nil); err != nil {
			return fmt.Errorf("step %d: %w\nNo member was stopped, and the set may still be paused: %w", r.Done+1, cause, err)
		}
	}
	return fmt.Errorf("step %d: %w\nNo member was stopped", r.Done+1, cause)
}

// Aftermath says where the old volumes are, and how to go back to them.
func (p *Procedure) Aftermath() (advice []shell.Advice) {
	r := p.record
	in := shell.Namespace(p.Name)
	var kept []string
	for _, m := range r.Members {
		for _, c := range m.Claims {
			if c.Old != "" && c.Old != c.Next {
				kept = append(kept, r.keptName(c.Name))
			}
		}
	}
	if len(kept) == 0 {
		return nil
	}
	advice = append(advice, shell.Advice{
		Text: "The old volumes are in the claims " + member.List(kept) + ", which any pod can mount. " +
			"Their reclaim policy is Retain, so once you no longer need them, delete both the claims and their volumes.",
	})
	if r.Seed != nil {
		advice = append(advice, shell.Advice{
			Text:    "To go back to them:",
			Command: in.Quorate(string(r.Kind), p.Reference, "--undo"),
		})
	}
	return advice
}
