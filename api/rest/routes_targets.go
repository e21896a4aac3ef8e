package rest

import (
	"context"
	"net/http"

	"github.com/belfry/belfry/api"
)

// addTargetRoutes adds the routes for what workflows reach their targets with.
func (s *server) addTargetRoutes() {
	type service = api.Service
	const all, one = "/v1/integrations", "/v1/integrations/{id}"
	body := schemaOf[api.IntegrationInput](s)

	list(s, route{id: "listIntegrations", path: all, summary: "List integrations"}, (*service).ListIntegrations)
	post(s, route{id: "createIntegration", path: all, summary: "Create an integration", status: http.StatusCreated, body: body}, (*service).CreateIntegration)
	get(s, route{id: "getIntegration", path: one, summary: "Get an integration"}, (*service).GetIntegration)
	patch(s, route{id: "updateIntegration", path: one, summary: "Change an integration", body: body}, (*service).UpdateIntegration)
	remove(s, route{id: "deleteIntegration", path: one, summary: "Delete an integration"}, (*service).DeleteIntegration)

	test := route{id: "testIntegration", path: one + "/test", summary: "Try to connect to an integration"}
	register(s, http.MethodPost, test, func(ctx context.Context, c api.Caller, in *struct {
		Idempotent
		ByID
	}) (*reply[api.IntegrationTrial], error) {
		// The trial changes nothing, and is too slow for the transaction that keeps its answer.
		trial, err := s.service.TestIntegration(ctx, c, in.ID)
		request := api.Request{IdempotencyKey: in.Key, Route: test.id + "/" + in.ID}
		return newReply(api.Once(ctx, s.service, c, request, func(*service) (api.IntegrationTrial, error) { return trial, err }))
	})

	actWith(s, route{
		id: "rotateWorkflowSecret", path: "/v1/workflows/{id}/rotate-secret", summary: "Replace a workflow's signing secret",
		body: schemaOf[api.SecretRotation](s),
	}, (*service).RotateWorkflowSecret)
}
