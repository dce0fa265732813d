package recovery

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/shell"
)

// kind is the command that a procedure is for.
type kind string

const (
	recovering kind = "recover"
	restoring  kind = "restore"
	replacing  kind = "replace"
	undoing    kind = "undo"
)

const (
	recordKey    = "recovery.json"
	recordFormat = 1
)

// record is all that a procedure's steps follow from.
// It is stored before the first, and stays after the last for an undo.
type record struct {
	Format int  `json:"format"`
	Kind   kind `json:"kind"`
	// ID is when it began. It ends the names of the claims that it makes.
	ID string `json:"id"`
	// Source is the survivor, the backup, or the member that is replaced.
	Source string `json:"source,omitempty"`
	// Members are those that get other claims, or are awaited, in the order in which they start.
	Members []*participant `json:"members"`
	// Seed fills the first member's new volumes. It is nil if the survivor is forced as it runs.
	Seed *seed `json:"seed,omitempty"`
	// Configuration is the survivor's from before it was forced, and Forced is set from just before that.
	Configuration string `json:"configuration,omitempty"`
	Forced        bool   `json:"forced,omitempty"`
	// WasPaused is set if the user had paused, so that the procedure does not resume.
	WasPaused bool `json:"wasPaused,omitempty"`
	// Revision is the highest that was seen at the start or at the end.
	Revision int64 `json:"revision,omitempty"`

	// Run names the run of the command that is at work. Another that writes it stops the first at its next step.
	Run string `json:"run,omitempty"`
	// Done counts the steps that have ended.
	Done     int  `json:"done"`
	Finished bool `json:"finished,omitempty"`

	// stored is nil while there is no ConfigMap.
	stored *corev1.ConfigMap
}

// participant is a member that a procedure stops, starts or waits for.
type participant struct {
	Name string `json:"name"`
	// Claims is empty for a member that keeps no data.
	Claims []*claim `json:"claims,omitempty"`
	// Stopped is set from just before its claims are deleted.
	Stopped bool `json:"stopped,omitempty"`
}

// claim is one of a member's.
type claim struct {
	Name string `json:"name"`
	// Old is the volume that it had, and Next the one that it is to have. With no Next, it gets an empty one.
	Old  string `json:"old,omitempty"`
	Next string `json:"next,omitempty"`
}

func (r *record) keptName(claim string) string { return claim + "-kept-" + r.ID }
func (r *record) newName(claim string) string  { return claim + "-new-" + r.ID }

// unfinished is false of one that has stopped no member yet, which is begun anew, with all its checks.
func (r *record) unfinished() bool {
	if r == nil || r.Finished {
		return false
	}
	for _, m := range r.Members {
		if m.Stopped {
			return true
		}
	}
	return r.Forced
}

func (s *System) commandOf(r *record) string {
	quorate := shell.Namespace(s.Name).Quorate
	switch r.Kind {
	case replacing:
		return quorate("replace", r.Source)
	case undoing:
		return quorate("recover", s.Reference, "--undo")
	default:
		return quorate(string(r.Kind), s.Reference, "--from", r.Source)
	}
}

func (s *System) recordName() string { return s.Set.Name + "-quorate-recovery" }

// readRecord returns nil if there is none.
func (s *System) readRecord(ctx context.Context) (*record, error) {
	stored, err := live.Optional(s.Kube.CoreV1().ConfigMaps(s.Name).Get(ctx, s.recordName(), metav1.GetOptions{}))
	if err != nil || stored == nil {
		return nil, err
	}
	r := &record{stored: stored}
	if err := json.Unmarshal([]byte(stored.Data[recordKey]), r); err != nil || r.Format != recordFormat {
		return nil, fmt.Errorf("ConfigMap %s is damaged, or is from a later version of this plugin; use that version, or delete it",
			stored.Name)
	}
	return r, nil
}

// save is a compare-and-swap. The ConfigMap has no owner, since claims stay held if their set is deleted meanwhile.
func (s *System) save(ctx context.Context, r *record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	client := s.Kube.CoreV1().ConfigMaps(s.Name)
	next := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: s.recordName()},
		Data:       map[string]string{recordKey: string(data)},
	}
	if r.stored == nil {
		next, err = client.Create(ctx, next, metav1.CreateOptions{})
	} else {
		next.ObjectMeta = r.stored.ObjectMeta
		next, err = client.Update(ctx, next, metav1.UpdateOptions{})
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("another run of a recovery is at work on %s, so this one stops", s.Set.Name)
	} else if err != nil {
		return fmt.Errorf("writing ConfigMap %s: %w", s.recordName(), err)
	}
	r.stored = next
	return nil
}
