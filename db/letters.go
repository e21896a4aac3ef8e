package db

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db/internal/query"
	"github.com/belfry/belfry/trigger"
)

// DeadLetters lists dead letters, newest first.
func (s *Store) DeadLetters(ctx context.Context, f LogFilter) ([]trigger.DeadLetter, error) {
	rows, err := s.q.DeadLetterList(ctx, query.DeadLetterListParams{
		FromID: f.From, BeforeID: f.Before, ProjectID: f.ProjectID, TriggerID: f.TriggerID, WorkflowID: f.WorkflowID, MaxRows: int32(f.Limit),
	})
	return convert("list dead letters", rows, err, func(row *query.DeadLetter) (trigger.DeadLetter, error) {
		return trigger.DeadLetter{
			ID: row.ID, ProjectID: row.ProjectID, TriggerID: row.TriggerID, WorkflowID: row.WorkflowID, RunID: row.RunID,
			Event: trigger.Event{ID: row.EventID, Data: row.Data}, Error: row.Error,
			ScheduledAt: trigger.Stamp(row.ScheduledAt), CreatedAt: trigger.Stamp(row.CreatedAt),
		}, nil
	})
}

// Selection chooses dead letters or finished runs. IDs and State choose all if they are zero.
type Selection struct {
	LogFilter
	IDs   []uuid.UUID
	State trigger.State
}

// Source is a dead letter or finished run, whose event can run again.
type Source struct {
	ID, TriggerID uuid.UUID
	ProjectID     string
}

// TakeLetters returns the chosen letters, oldest first. Nobody else gets them until the
// transaction ends.
func (s *Store) TakeLetters(ctx context.Context, f Selection) ([]Source, error) {
	rows, err := s.q.DeadLettersTake(ctx, query.DeadLettersTakeParams{
		ProjectID: f.ProjectID, FromID: f.From, BeforeID: f.Before, Ids: f.IDs, TriggerID: f.TriggerID, MaxRows: int32(f.Limit),
	})
	return convert("take dead letters", rows, err, func(row *query.DeadLettersTakeRow) (Source, error) { return Source(*row), nil })
}

// DiscardLetters deletes letters that TakeLetters returned.
func (s *Store) DiscardLetters(ctx context.Context, letters []Source) error {
	ids := make([]uuid.UUID, len(letters))
	for i, letter := range letters {
		ids[i] = letter.ID
	}
	return wrap("discard dead letters", s.q.DeadLettersDelete(ctx, ids))
}

// Rerunnable returns the chosen runs that have their input, oldest first, and each event once.
// It reports false if the choice has more runs than its limit.
func (s *Store) Rerunnable(ctx context.Context, f Selection) ([]Source, bool, error) {
	const op = "choose runs"
	if f.TriggerID != nil {
		count, err := s.q.RunsCount(ctx, query.RunsCountParams{
			ProjectID: f.ProjectID, TriggerID: *f.TriggerID, FromID: f.From, BeforeID: f.Before, State: string(f.State), MaxRows: int32(f.Limit + 1),
		})
		if err != nil || count > int64(f.Limit) {
			return nil, false, wrap(op, err)
		}
	}
	rows, err := s.q.RunsToRerun(ctx, query.RunsToRerunParams{
		ProjectID: f.ProjectID, FromID: f.From, BeforeID: f.Before, Ids: f.IDs, TriggerID: f.TriggerID, State: string(f.State), MaxRows: int32(f.Limit),
	})
	runs, err := convert(op, rows, err, func(row *query.RunsToRerunRow) (Source, error) { return Source(*row), nil })
	slices.SortFunc(runs, func(a, b Source) int { return bytes.Compare(a.ID[:], b.ID[:]) })
	return runs, true, err
}

// Again is a new run of a source's event, for the source's TriggerID.
type Again struct {
	Source
	RunID   uuid.UUID
	ReadyAt time.Time
}

// Replay turns letters that TakeLetters returned into runs.
func (s *Store) Replay(ctx context.Context, runs []Again) error {
	_, err := s.q.DeadLettersReplay(ctx, againParams(runs))
	return wrap("replay dead letters", err)
}

// Rerun makes new runs of finished ones.
func (s *Store) Rerun(ctx context.Context, runs []Again) error {
	_, err := s.q.RunsRerun(ctx, query.RunsRerunParams(againParams(runs)))
	return wrap("rerun", err)
}

func againParams(runs []Again) query.DeadLettersReplayParams {
	p := query.DeadLettersReplayParams{Kind: int16(trigger.KindEvent)}
	for _, r := range runs {
		p.SourceIds = append(p.SourceIds, r.ID)
		p.ProjectIds = append(p.ProjectIds, r.ProjectID)
		p.Ids = append(p.Ids, r.RunID)
		p.TriggerIds = append(p.TriggerIds, r.TriggerID)
		p.ReadyAts = append(p.ReadyAts, r.ReadyAt)
		p.Slots = append(p.Slots, trigger.SlotOf(r.TriggerID))
	}
	return p
}
