package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/db"
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/input"
)

// maxChosen is how many dead letters or runs one request handles.
const maxChosen = 100_000

// Choice is the body of DiscardLetters. It chooses by ids, or by trigger and time.
type Choice struct {
	ProjectID string      `json:"projectId"`
	IDs       []uuid.UUID `json:"ids" minItems:"1" maxItems:"10000"`
	TriggerID *uuid.UUID  `json:"triggerId"`
	Since     *time.Time  `json:"since" doc:"Inclusive"`
	Until     *time.Time  `json:"until" doc:"Exclusive"`
	DryRun    bool        `json:"dryRun" doc:"Only count"`
}

// Replay is the body of ReplayLetters.
type Replay struct {
	Choice
	PerSecond   int        `json:"perSecond" minimum:"1" maximum:"100000" doc:"Spread the new runs out to this rate"`
	ToTriggerID *uuid.UUID `json:"toTriggerId" doc:"Run them on this trigger instead of their own"`
}

// Rerun is the body of RerunRuns.
type Rerun struct {
	Replay
	State trigger.State `json:"state" enum:"succeeded,failed,cancelled,skipped" doc:"Only runs that ended so"`
}

// Handled is the answer to a replay, discard or rerun.
type Handled struct {
	Count  int  `json:"count"`
	More   bool `json:"more" doc:"There were over 100,000 dead letters; send the request again for the next"`
	DryRun bool `json:"dryRun"`
}

func (s *Service) selection(ctx context.Context, c Caller, in *Choice, problems input.Problems) (db.Selection, error) {
	projectID, err := s.project(ctx, c, trigger.Creator, in.ProjectID)
	if in.IDs == nil && in.TriggerID == nil && !problems.Has("ids") {
		problems.Add("triggerId", "nothing is chosen", "send ids, or a triggerId")
	}
	chosen := db.Selection{IDs: in.IDs, LogFilter: db.LogFilter{ProjectID: projectID, TriggerID: in.TriggerID, Before: uuid.Max, Limit: maxChosen}}
	if c.Root && in.ProjectID == "" {
		chosen.ProjectID = ""
	}
	if in.Since != nil {
		chosen.From = trigger.IDAt(*in.Since, uuid.Nil)
	}
	if in.Until != nil {
		chosen.Before = trigger.IDAt(*in.Until, uuid.Nil)
	}
	return chosen, cmp.Or(err, problems.Err())
}

// withLetters hands the chosen letters, oldest first, to do in a transaction that has them to itself.
func (s *Service) withLetters(ctx context.Context, c Caller, in *Choice, problems input.Problems, do func(*Service, []db.Source) error) (Handled, error) {
	handled := Handled{DryRun: in.DryRun}
	chosen, err := s.selection(ctx, c, in, problems)
	if chosen.Limit++; err != nil {
		return handled, err
	}
	err = s.transact(ctx, func(tx *Service) error {
		letters, err := tx.store.TakeLetters(ctx, chosen)
		if handled.Count, handled.More = min(len(letters), maxChosen), len(letters) > maxChosen; err != nil {
			return err
		}
		return do(tx, letters[:handled.Count])
	})
	return handled, err
}

// DiscardLetters deletes dead letters.
func (s *Service) DiscardLetters(ctx context.Context, c Caller, body []byte) (Handled, error) {
	in, problems := input.New[Choice](body)
	return s.withLetters(ctx, c, &in, problems, func(tx *Service, letters []db.Source) error {
		if in.DryRun {
			return nil
		}
		return cmp.Or(tx.store.DiscardLetters(ctx, letters), tx.recordEach(ctx, c, "dead-letters.discard", letters))
	})
}

// ReplayLetters makes new runs of dead letters, with the same event ids.
func (s *Service) ReplayLetters(ctx context.Context, c Caller, body []byte) (Handled, error) {
	in, problems := input.New[Replay](body)
	return s.withLetters(ctx, c, &in.Choice, problems, func(tx *Service, letters []db.Source) error {
		return tx.runAgain(ctx, c, &in, "dead-letters.replay", letters, tx.store.Replay)
	})
}

// RerunRuns makes new runs of finished ones, with the same event ids.
func (s *Service) RerunRuns(ctx context.Context, c Caller, body []byte) (Handled, error) {
	in, problems := input.New[Rerun](body)
	chosen, err := s.selection(ctx, c, &in.Choice, problems)
	if chosen.State = in.State; err != nil {
		return Handled{}, err
	}
	runs, within, err := s.store.Rerunnable(ctx, chosen)
	if err != nil || !within {
		return Handled{}, cmp.Or(err, input.Refuse("since", "more than 100,000 runs are chosen", "narrow the range with since and until"))
	}
	err = s.transact(ctx, func(tx *Service) error { return tx.runAgain(ctx, c, &in.Replay, "runs.rerun", runs, tx.store.Rerun) })
	return Handled{Count: len(runs), DryRun: in.DryRun}, err
}

func (s *Service) runAgain(ctx context.Context, c Caller, in *Replay, action string, sources []db.Source, store func(context.Context, []db.Again) error) error {
	if in.ToTriggerID != nil {
		if _, err := s.listedTrigger(ctx, c, in.ToTriggerID.String()); err != nil {
			return err
		}
		for i := range sources {
			sources[i].TriggerID = *in.ToTriggerID
		}
	}
	if err := s.checkDestinations(ctx, sources); err != nil || in.DryRun {
		return err
	}

	var ids trigger.Sequence
	now, runs := s.now(), make([]db.Again, len(sources))
	for i, source := range sources {
		at := now
		if in.PerSecond > 0 {
			at = now.Add(time.Duration(i) * time.Second / time.Duration(in.PerSecond))
		}
		runs[i] = db.Again{Source: source, RunID: ids.Next(at, uuid.New()), ReadyAt: at}
		s.hint(db.RunsHint(trigger.SlotOf(source.TriggerID)))
	}
	for some := range slices.Chunk(runs, writePage) {
		if err := store(ctx, some); err != nil {
			return err
		}
	}
	return s.recordEach(ctx, c, action, sources)
}

// countByTrigger returns how many sources each trigger has, under a source without an id.
func countByTrigger(sources []db.Source) map[db.Source]int {
	counts := map[db.Source]int{}
	for _, source := range sources {
		counts[db.Source{TriggerID: source.TriggerID, ProjectID: source.ProjectID}]++
	}
	return counts
}

// checkDestinations refuses sources whose trigger is gone, or is in another project.
func (s *Service) checkDestinations(ctx context.Context, sources []db.Source) error {
	for to := range countByTrigger(sources) {
		found, err := s.store.Triggers(ctx, db.TriggerFilter{ProjectID: to.ProjectID, IDs: []uuid.UUID{to.TriggerID}, Limit: 1})
		if err != nil || len(found) == 0 {
			return cmp.Or(err, refuse(http.StatusConflict, "the project %s has no trigger %s; name one of its triggers in toTriggerId", to.ProjectID, to.TriggerID))
		}
	}
	return nil
}

func (s *Service) recordEach(ctx context.Context, c Caller, action string, sources []db.Source) error {
	for of, count := range countByTrigger(sources) {
		if err := s.record(ctx, c, change(of.ProjectID, action, of.TriggerID.String(), fmt.Sprint(count, " events"))); err != nil {
			return err
		}
	}
	return nil
}
