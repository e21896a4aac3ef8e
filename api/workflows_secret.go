package api

import (
	"context"
	"net/http"
	"time"

	"github.com/belfry/belfry/internal/secret"
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/input"
)

// SecretRotation is the body of RotateWorkflowSecret.
type SecretRotation struct {
	OverlapSeconds int `json:"overlapSeconds" minimum:"0" maximum:"2592000" default:"86400" doc:"How long requests also carry the old secret's signature"`
}

// maxOldSecrets bounds the signatures of a request.
const maxOldSecrets = 4

func newSigningSecret() string { return "whsec_" + secret.NewKey() }

// RotateWorkflowSecret gives a workflow a new signing secret. The body may be empty.
func (s *Service) RotateWorkflowSecret(ctx context.Context, c Caller, a Action) (WorkflowView, error) {
	edit := Edit{ID: a.ID, Body: orEmpty(a.Body)}
	w, err := s.editWorkflow(ctx, c, edit, "workflow.rotate-secret", func(tx *Service, w *trigger.Workflow) error {
		in, problems := input.New[SecretRotation](edit.Body)
		if err := problems.Err(); err != nil {
			return err
		}
		w.RotateSecret(newSigningSecret(), w.UpdatedAt, time.Duration(in.OverlapSeconds)*time.Second)
		if len(w.OldSecrets) > maxOldSecrets {
			return refuse(http.StatusConflict, "%d earlier secrets still sign; wait until an overlap ends, or end them all with an overlapSeconds of 0", maxOldSecrets)
		}
		return tx.store.SaveWorkflow(ctx, w)
	})
	view := showWorkflow(w)
	view.SigningSecret = w.SigningSecret
	return view, err
}
