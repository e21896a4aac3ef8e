package rest

import (
	"context"
	"net/http"

	"github.com/belfry/belfry/api"
)

// addRunRoutes adds the routes that start runs, read them and control them.
func (s *server) addRunRoutes() {
	type service = api.Service

	s.addFire()
	actWith(s, route{id: "backfillTrigger", path: "/v1/triggers/{id}/backfill", summary: "Run a schedule's past occurrences",
		status: http.StatusAccepted, body: schemaOf[api.BackfillRequest](s)}, (*service).Backfill)
	get(s, route{id: "explainTrigger", path: "/v1/triggers/{id}/explain", summary: "Say whether a trigger will run, and if not, why"}, (*service).Explain)

	create := route{id: "createScheduledStart", path: "/v1/scheduled-starts", summary: "Schedule one run of an api trigger",
		status: http.StatusCreated, body: schemaOf[api.NewStart](s)}
	postKeyed(s, create, (*service).CreateStart)
	list(s, route{id: "listScheduledStarts", path: create.path, summary: "List scheduled starts"}, (*service).ListStarts)
	get(s, route{id: "getScheduledStart", path: "/v1/scheduled-starts/{id}", summary: "Get a scheduled start"}, (*service).GetStart)
	actWith(s, route{id: "rescheduleScheduledStart", path: "/v1/scheduled-starts/{id}/reschedule", summary: "Move a scheduled start",
		body: schemaOf[api.StartMove](s)}, (*service).RescheduleStart)
	actWith(s, route{id: "cancelScheduledStart", path: "/v1/scheduled-starts/{id}/cancel", summary: "Cancel a scheduled start",
		body: schemaOf[api.StartCancel](s)}, (*service).CancelStart)

	list(s, route{id: "listRuns", path: "/v1/runs", summary: "List runs, newest first"}, (*service).ListRuns)
	get(s, route{id: "getRun", path: "/v1/runs/{id}", summary: "Get a run"}, (*service).GetRun)
	act(s, route{id: "cancelRun", path: "/v1/runs/{id}/cancel", summary: "Cancel a run"}, (*service).CancelRun)
	actWith(s, route{id: "completeRun", path: "/v1/runs/{id}/complete", summary: "Complete a run, with its run token",
		body: schemaOf[api.Completion](s)}, (*service).CompleteRun)
	post(s, route{id: "rerunRuns", path: "/v1/runs/rerun", summary: "Run finished runs again", body: schemaOf[api.Rerun](s)}, (*service).RerunRuns)

	list(s, route{id: "listDeadLetters", path: "/v1/dead-letters", summary: "List dead letters, newest first"}, (*service).ListDeadLetters)
	post(s, route{id: "replayDeadLetters", path: "/v1/dead-letters/replay", summary: "Make new runs of dead letters",
		body: schemaOf[api.Replay](s)}, (*service).ReplayLetters)
	post(s, route{id: "discardDeadLetters", path: "/v1/dead-letters/discard", summary: "Delete dead letters",
		body: schemaOf[api.Choice](s)}, (*service).DiscardLetters)
}

// addFire adds the one POST whose operation keeps its idempotency keys itself.
func (s *server) addFire() {
	type fired struct {
		Status int
		Body   api.Fired
	}
	r := route{
		id: "fireTrigger", path: "/v1/triggers/{id}/fire", summary: "Start a run: 202, or 200 for a repeat or a run that has finished",
		status: http.StatusAccepted, body: schemaOf[api.FireBody](s), patience: api.MaxWait,
	}
	register(s, http.MethodPost, r, func(ctx context.Context, c api.Caller, in *struct {
		Idempotent
		ByID
		JSON
		Wait string `query:"wait" doc:"How long to wait for the run's end, such as 30s; at most 5m"`
	}) (*fired, error) {
		answer, err := s.service.Fire(ctx, c, api.Action{ID: in.ID, IdempotencyKey: in.Key, Body: in.RawBody}, in.Wait)
		if answer.RunView != nil || answer.Duplicate && in.Wait == "" {
			return &fired{http.StatusOK, answer}, err
		}
		return &fired{http.StatusAccepted, answer}, err
	})
	op := s.huma.OpenAPI().Paths[r.path].Post
	op.RequestBody.Required, op.Responses["200"] = false, op.Responses["202"]
}
