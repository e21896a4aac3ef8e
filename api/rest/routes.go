package rest

import (
	"context"
	"net/http"

	"github.com/belfry/belfry/api"
	"github.com/belfry/belfry/trigger"
)

func (s *server) addRoutes() {
	type service = api.Service
	const created = http.StatusCreated

	list(s, route{id: "listProjects", path: "/v1/projects", summary: "List projects"}, (*service).ListProjects)
	post(s, route{id: "createProject", path: "/v1/projects", summary: "Create a project", status: created, body: schemaOf[api.NewProject](s)}, (*service).CreateProject)
	get(s, route{id: "getProject", path: "/v1/projects/{id}", summary: "Get a project"}, (*service).GetProject)
	patch(s, route{id: "updateProject", path: "/v1/projects/{id}", summary: "Change a project", body: schemaOf[trigger.ProjectSettings](s)}, (*service).UpdateProject)

	list(s, route{id: "listKeys", path: "/v1/keys", summary: "List keys"}, (*service).ListKeys)
	post(s, route{id: "createKey", path: "/v1/keys", summary: "Create a key", status: created, body: schemaOf[api.NewKey](s)}, (*service).CreateKey)
	get(s, route{id: "getKey", path: "/v1/keys/{id}", summary: "Get a key"}, (*service).GetKey)
	remove(s, route{id: "deleteKey", path: "/v1/keys/{id}", summary: "Revoke a key"}, (*service).DeleteKey)

	list(s, route{id: "listConfig", path: "/v1/config", summary: "List the keys of app config"}, (*service).ListConfig)
	register(s, http.MethodPut, route{id: "putConfig", path: "/v1/config/{key}", summary: "Set app config", body: schemaOf[api.ConfigValue](s)},
		func(ctx context.Context, c api.Caller, in *struct {
			api.ConfigRef
			JSON
		}) (*reply[trigger.ConfigEntry], error) {
			return newReply(s.service.PutConfig(ctx, c, in.ConfigRef, in.RawBody))
		})
	register(s, http.MethodDelete, route{id: "deleteConfig", path: "/v1/config/{key}", summary: "Delete app config"},
		func(ctx context.Context, c api.Caller, ref *api.ConfigRef) (*struct{}, error) {
			return nil, s.service.DeleteConfig(ctx, c, *ref)
		})

	list(s, route{id: "listWorkflows", path: "/v1/workflows", summary: "List workflows"}, (*service).ListWorkflows)
	post(s, route{id: "createWorkflow", path: "/v1/workflows", summary: "Create a workflow", status: created, body: schemaOf[api.WorkflowInput](s)}, (*service).CreateWorkflow)
	get(s, route{id: "getWorkflow", path: "/v1/workflows/{id}", summary: "Get a workflow"}, (*service).GetWorkflow)
	patch(s, route{id: "updateWorkflow", path: "/v1/workflows/{id}", summary: "Change a workflow", body: schemaOf[api.WorkflowInput](s)}, (*service).UpdateWorkflow)
	remove(s, route{id: "deleteWorkflow", path: "/v1/workflows/{id}", summary: "Delete a workflow"}, (*service).DeleteWorkflow)

	list(s, route{id: "listTriggers", path: "/v1/triggers", summary: "List triggers"}, (*service).ListTriggers)
	post(s, route{id: "createTrigger", path: "/v1/triggers", summary: "Create a trigger", status: created, body: schemaOf[api.NewTrigger](s)}, (*service).CreateTrigger)
	post(s, route{id: "createTriggers", path: "/v1/triggers/batch", summary: "Create up to 1000 triggers, all or none", status: created,
		body: schemaOf[api.NewTriggers](s), maxBody: maxBatchBody}, (*service).CreateTriggers)
	get(s, route{id: "getTrigger", path: "/v1/triggers/{id}", summary: "Get a trigger"}, (*service).GetTrigger)
	patch(s, route{id: "updateTrigger", path: "/v1/triggers/{id}", summary: "Change a trigger", body: schemaOf[api.TriggerPatch](s)}, (*service).UpdateTrigger)
	remove(s, route{id: "deleteTrigger", path: "/v1/triggers/{id}", summary: "Delete a trigger"}, (*service).DeleteTrigger)
	act(s, route{id: "pauseTrigger", path: "/v1/triggers/{id}/pause", summary: "Pause a trigger"}, (*service).PauseTrigger)
	act(s, route{id: "resumeTrigger", path: "/v1/triggers/{id}/resume", summary: "Resume a trigger"}, (*service).ResumeTrigger)
	post(s, route{id: "previewSchedule", path: "/v1/schedules/preview", summary: "Describe a schedule and list its next times",
		body: schemaOf[api.PreviewRequest](s)}, (*service).PreviewSchedule)

	s.addRunRoutes()

	list(s, route{id: "listAudit", path: "/v1/audit", summary: "List changes, newest first"}, (*service).ListAudit)
	register(s, http.MethodGet, route{id: "getFleet", path: "/v1/fleet", summary: "Show the leader and the workers"},
		func(ctx context.Context, c api.Caller, _ *struct{}) (*reply[api.Fleet], error) {
			return newReply(s.service.GetFleet(ctx, c))
		})
}
