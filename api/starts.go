package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/input"
)

// NewStart is the body of CreateStart.
type NewStart struct {
	TriggerID string          `json:"triggerId" required:"true" doc:"An api trigger"`
	StartAt   time.Time       `json:"startAt" required:"true" doc:"At most 366 days ahead. A past time starts at once."`
	Data      json.RawMessage `json:"data" doc:"Any JSON. Default: the trigger's payload."`
	Reference string          `json:"reference" maxLength:"255" doc:"Your own label, to find it by"`
}

// StartCancel is the body of CancelStart.
type StartCancel struct {
	ExpectedVersion int64 `json:"expectedVersion" minimum:"1" maximum:"9007199254740992" doc:"Refuse with 409 unless the start has this version"`
}

// StartMove is the body of RescheduleStart.
type StartMove struct {
	StartAt time.Time `json:"startAt" required:"true"`
	StartCancel
}

// StartQuery chooses scheduled starts.
type StartQuery struct {
	ProjectPaging
	TriggerID string `query:"triggerId"`
	Reference string `query:"reference"`
	State     string `query:"state" enum:"scheduled,started,cancelled"`
}

// setTime gives a start its time, rounded up so that it is never early, and a run id to match.
func setTime(start *trigger.Start, at, now time.Time, problems *input.Problems) {
	if at.Sub(now) > trigger.MaxStartAhead {
		problems.Add("startAt", "it is more than 366 days ahead", "choose an earlier time")
	}
	if at.Year() < 1970 {
		problems.Add("startAt", "it is before 1970", "send the present time to start at once")
	}
	start.StartAt = trigger.Stamp(at.Add(time.Millisecond - time.Nanosecond))
	start.RunID = trigger.IDAt(now.Add(max(start.StartAt.Sub(now), 0)), newID())
}

// CreateStart schedules one run of an api trigger.
func (s *Service) CreateStart(ctx context.Context, c Caller, a Action) (trigger.Start, error) {
	if err := c.need(trigger.Caller); err != nil {
		return trigger.Start{}, err
	}
	in, problems := input.New[NewStart](a.Body)
	now := s.now()
	start := trigger.Start{ID: newID(), Data: trigger.Compact("data", in.Data, &problems), Reference: in.Reference, CreatedAt: now, StartedBy: c.KeyID}
	if setTime(&start, in.StartAt, now, &problems); a.IdempotencyKey == "" {
		problems = append(problems, needsKey)
	}
	if err := problems.Err(); err != nil {
		return start, err
	}
	t, err := s.loadInlet(ctx, c, in.TriggerID)
	if err == nil && t.Type != trigger.TypeAPI {
		err = input.Refuse("triggerId", "the trigger's type is "+string(t.Type), "use an api trigger")
	}
	if err != nil {
		return start, err
	}
	if err := cmp.Or(t.mayFire(c), t.checkData(start.Data)); err != nil {
		return start, err
	}

	start.ProjectID, start.TriggerID = t.ProjectID, t.ID
	// Keys are each caller's own, so that none can reach another's start by guessing one.
	id, err := s.store.CreateStart(ctx, &start, c.KeyID.String()+a.IdempotencyKey, a.Body)
	if errors.Is(err, db.ErrOtherRequest) {
		return start, errOtherRequest
	} else if err != nil {
		return start, err
	}
	return s.queueStart(ctx, id)
}

// queueStart makes the run of a start that is too near to leave to the leader, and returns the start.
func (s *Service) queueStart(ctx context.Context, id uuid.UUID) (trigger.Start, error) {
	_, urgent, err := s.store.QueueStarts(ctx, &id, s.now(), 1)
	if s.hint(urgent); err != nil {
		return trigger.Start{}, err
	}
	return s.store.Start(ctx, id)
}

// RescheduleStart moves a start that has not begun.
func (s *Service) RescheduleStart(ctx context.Context, c Caller, a Action) (trigger.Start, error) {
	in, problems := input.New[StartMove](a.Body)
	var moved trigger.Start
	setTime(&moved, in.StartAt, s.now(), &problems)
	return s.changeStart(ctx, c, a.ID, in.StartCancel, problems, func(start *trigger.Start) {
		start.State, start.StartAt, start.RunID = trigger.StartScheduled, moved.StartAt, moved.RunID
	})
}

// CancelStart cancels a start that has not begun.
func (s *Service) CancelStart(ctx context.Context, c Caller, a Action) (trigger.Start, error) {
	in, problems := input.New[StartCancel](orEmpty(a.Body))
	return s.changeStart(ctx, c, a.ID, in, problems, func(start *trigger.Start) { start.State = trigger.StartCancelled })
}

func (s *Service) changeStart(ctx context.Context, c Caller, id string, expect StartCancel, problems input.Problems, edit func(*trigger.Start)) (start trigger.Start, err error) {
	if err := cmp.Or(c.need(trigger.Caller), problems.Err()); err != nil {
		return start, err
	}
	err = s.transact(ctx, func(tx *Service) error {
		start, err = tx.store.LockStart(ctx, input.ID(id))
		if err := c.foundStart(id, &start, err); err != nil {
			return err
		}
		changed := start
		switch edit(&changed); {
		case start.State == trigger.StartCancelled && changed.State == start.State:
			return nil
		case start.State == trigger.StartCancelled:
			return refuse(http.StatusConflict, "the start is cancelled; make a new one")
		case expect.ExpectedVersion != 0 && expect.ExpectedVersion != start.Version:
			return refuse(http.StatusConflict, "expectedVersion is %d, but the version is now %d; read it again", expect.ExpectedVersion, start.Version)
		}
		if done, err := tx.store.ChangeStart(ctx, &changed); err != nil || !done {
			return cmp.Or(err, refuse(http.StatusConflict, "the start has begun; cancel its run instead"))
		}
		start, err = tx.queueStart(ctx, start.ID)
		return err
	})
	return start, err
}

// foundStart is found for a start, which a caller sees only if it is its own.
func (c Caller) foundStart(id string, start *trigger.Start, err error) error {
	if _, only := c.reading(); err == nil && only != nil && start.StartedBy != *only {
		err = db.ErrNotFound
	}
	return c.found("scheduled start", id, start.ProjectID, err)
}

// GetStart returns one scheduled start.
func (s *Service) GetStart(ctx context.Context, c Caller, id string) (trigger.Start, error) {
	role, _ := c.reading()
	if err := c.need(role); err != nil {
		return trigger.Start{}, err
	}
	start, err := s.store.Start(ctx, input.ID(id))
	return start, c.foundStart(id, &start, err)
}

// ListStarts lists scheduled starts, the last made first.
func (s *Service) ListStarts(ctx context.Context, c Caller, q StartQuery) (Page[trigger.Start], error) {
	role, only := c.reading()
	filter, err := s.logFilter(ctx, c, role, LogQuery{ProjectPaging: q.ProjectPaging, TriggerID: q.TriggerID})
	if filter.StartedBy = only; err != nil {
		return Page[trigger.Start]{}, err
	}
	rows, err := s.store.Starts(ctx, filter, q.Reference, q.State)
	return pageOf(q.Paging, rows, func(start *trigger.Start) (trigger.Start, string) { return *start, start.ID.String() }), err
}
