package temporaltarget

import (
	"errors"
	"fmt"
	"strings"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
)

// ending is how one run of a Temporal workflow closed.
type ending struct {
	result  []byte
	failure error
	// nextRun is Temporal's id of the run that carries the workflow on, if one does.
	nextRun string
}

func endingOf(event *history.HistoryEvent) ending {
	switch event.GetEventType() {
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED:
		completed := event.GetWorkflowExecutionCompletedEventAttributes()
		end := ending{nextRun: completed.GetNewExecutionRunId()}
		if payloads := completed.GetResult().GetPayloads(); len(payloads) > 0 {
			end.result = payloads[0].GetData()
		}
		return end
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW:
		return ending{nextRun: event.GetWorkflowExecutionContinuedAsNewEventAttributes().GetNewExecutionRunId()}
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED:
		failed := event.GetWorkflowExecutionFailedEventAttributes()
		messages := []string{"the Temporal workflow failed"}
		for failure := failed.GetFailure(); failure != nil; failure = failure.GetCause() {
			messages = append(messages, failure.GetMessage())
		}
		return ending{failure: errors.New(strings.Join(messages, ": ")), nextRun: failed.GetNewExecutionRunId()}
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_TIMED_OUT:
		next := event.GetWorkflowExecutionTimedOutEventAttributes().GetNewExecutionRunId()
		return ending{failure: errors.New("the Temporal workflow timed out"), nextRun: next}
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_CANCELED:
		return ending{failure: errors.New("the Temporal workflow was cancelled")}
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_TERMINATED:
		reason := event.GetWorkflowExecutionTerminatedEventAttributes().GetReason()
		return ending{failure: errors.New(strings.TrimSuffix("the Temporal workflow was terminated: "+reason, ": "))}
	}
	return ending{failure: fmt.Errorf("the Temporal workflow ended with the event %s", event.GetEventType())}
}
