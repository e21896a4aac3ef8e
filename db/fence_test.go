package db

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/internal/localpg"
	"github.com/belfry/belfry/internal/secret"
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/schedule"
)

// rig is a real database with one trigger, whose slot belongs to worker.
type rig struct {
	*Store
	t       *testing.T
	url     string
	trigger *trigger.Trigger
	worker  Claimant
	slots   []trigger.Slot
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	ctx := t.Context()
	server := must(localpg.Start(ctx, localpg.Config{Dir: t.TempDir(), Settings: map[string]string{"fsync": "off"}}))
	t.Cleanup(func() { check(server.Stop()) })
	var keys secret.Keyring
	check(keys.UnmarshalText([]byte(secret.NewKey())))
	// This is the mode for PgBouncer. The black-box suites run in the default one.
	r := &rig{Store: must(Open(server.URL()+"&default_query_exec_mode=exec", "test", &keys)), t: t, url: server.URL()}
	t.Cleanup(r.Close)
	check(r.Prepare(ctx))

	now := trigger.Stamp(time.Now())
	workflow := trigger.Workflow{ID: uuid.New(), ProjectID: trigger.DefaultProject}
	check(r.SaveWorkflow(ctx, &workflow))
	r.trigger = &trigger.Trigger{ID: uuid.New(), ProjectID: trigger.DefaultProject, CreatedAt: now, Settings: trigger.Settings{
		Name: "tick", Active: true, WorkflowID: &workflow.ID, Rules: trigger.Rules{Timing: schedule.Timing{Schedule: "* * * * * *"}},
	}}
	must(r.CreateTriggers(ctx, []trigger.Plan{must(r.trigger.Timeline()).Start(now)}, []Actor{{}}))

	r.worker, r.slots = Claimant{NodeID: r.node()}, []trigger.Slot{trigger.SlotOf(r.trigger.ID)}
	must(r.WantSlots(ctx, r.worker.NodeID, r.slots))
	must(r.TakeSlots(ctx, r.worker.NodeID))
	return r
}

func (r *rig) node() int64 {
	return must(r.AddNode(r.t.Context(), NodeInfo{Name: "node", OpsAddresses: []string{}}))
}

func (r *rig) lead() (term int64) {
	id := r.node()
	must(r.TakeLead(r.t.Context(), id))
	return must(r.Beat(r.t.Context(), id)).Term
}

func (r *rig) silence(nodeID int64) {
	must(r.pool.Exec(r.t.Context(), "UPDATE nodes SET heartbeat_at = now() - interval '3 seconds' WHERE id = $1", nodeID))
}

func (r *rig) claim(c Claimant, limit int) []Claimed {
	return must(r.Claim(r.t.Context(), c, Span{Slots: r.slots, To: time.Now().Add(time.Hour)}, limit))
}

func (r *rig) runs(state trigger.State) []trigger.Run {
	return must(r.Runs(r.t.Context(), LogFilter{Before: uuid.Max, Limit: 1000}, state))
}

// nextPlan plans 5 s beyond the trigger's first plan.
func (r *rig) nextPlan() []trigger.Plan {
	then := r.trigger.CreatedAt.Add(5 * time.Second)
	unplanned := must(r.Unplanned(r.t.Context(), r.slots, then, 1))[0]
	return []trigger.Plan{must(unplanned.Trigger.Timeline()).Advance(unplanned.Cursor, then, then)}
}

func failure(run Claimed) []Result {
	return []Result{{Claim: run.Claim, State: trigger.Failed, LetterID: uuid.New()}}
}

func TestOfRacingPlannersOneWins(t *testing.T) {
	r := newRig(t)
	term, plans := r.lead(), r.nextPlan()
	var planners sync.WaitGroup
	won := make(chan bool, 8)
	for range cap(won) {
		planners.Go(func() {
			if len(must(r.SavePlans(t.Context(), term, plans))) > 0 {
				won <- true
			}
		})
	}
	planners.Wait()
	if runs := len(r.runs(trigger.Scheduled)); len(won) != 1 || runs != 15 {
		t.Errorf("%d planners won, and 15 s have %d runs", len(won), runs)
	}
}

func TestAnOldLeadersPlanIsRefused(t *testing.T) {
	r := newRig(t)
	old, current := r.lead(), r.lead()
	if saved := must(r.SavePlans(t.Context(), old, r.nextPlan())); len(saved) > 0 {
		t.Error("the plan of a term that is over was saved")
	}
	if saved := must(r.SavePlans(t.Context(), current, r.nextPlan())); len(saved) != 1 {
		t.Error("the plan of the current term was refused")
	}
}

func TestAnEvictedWorkerCanWriteNothing(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	claimed := r.claim(r.worker, 1)[0]
	if must(r.Evict(ctx, r.worker.NodeID)) {
		t.Fatal("a node with a fresh heartbeat was evicted")
	}
	r.silence(r.worker.NodeID)
	if !must(r.Evict(ctx, r.worker.NodeID)) {
		t.Fatal("a silent node was not evicted")
	}

	check(r.Settle(ctx, r.worker.NodeID, failure(claimed)))
	if _, err := r.Beat(ctx, r.worker.NodeID); !errors.Is(err, ErrFenced) {
		t.Errorf("its heartbeat gave %v", err)
	}
	if len(r.claim(r.worker, 1)) > 0 || len(r.runs(trigger.Failed)) > 0 || must(r.WantSlots(ctx, r.worker.NodeID, r.slots)) {
		t.Error("it claimed, settled or wanted")
	}
	if heir := r.claim(Claimant{NodeID: r.node()}, 1); heir[0].ID != claimed.ID {
		t.Errorf("its heir got run %s, not %s", heir[0].ID, claimed.ID)
	}
}

func TestASlotHasOneOwnerUntilItIsReleased(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	claimed, other := r.claim(r.worker, 3), r.node()
	must(r.WantSlots(ctx, other, r.slots))
	if len(must(r.TakeSlots(ctx, other))) > 0 || len(must(r.News(ctx, r.worker.NodeID, "")).Wanted) != 1 {
		t.Fatal("the slot was taken from its owner, or the owner was not asked for it")
	}

	check(r.ReleaseSlots(ctx, Claimant{NodeID: r.worker.NodeID, Epoch: 1}, r.slots, []Claim{claimed[0].Claim}, time.Now()))
	if len(r.claim(r.worker, 1)) > 0 {
		t.Error("a claim from before the release went through after it")
	}
	must(r.TakeSlots(ctx, other))
	if begun := must(r.Inherit(ctx, r.slots)).Begun; len(begun) != 1 || begun[0].ID != claimed[0].ID || r.claim(Claimant{NodeID: other}, 1)[0].ID != claimed[1].ID {
		t.Errorf("the new owner should find the first run begun and claim the second; begun are %+v", begun)
	}
}

func TestAReleaseDoesNotKeepTheClaimOfALaterAttempt(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	first := r.claim(r.worker, 1)[0]
	retry := Result{Claim: first.Claim, State: trigger.Retrying, Attempts: []trigger.Attempt{{Error: "no"}}}
	check(r.Settle(ctx, r.worker.NodeID, []Result{retry}))
	r.claim(r.worker, 100)

	r.worker.Epoch++
	check(r.ReleaseSlots(ctx, r.worker, r.slots, []Claim{first.Claim}, time.Now()))
	if must(r.Locate(ctx, []uuid.UUID{first.ID}))[first.ID].Claimed {
		t.Error("the retry is still claimed")
	}
}

func TestSettlingTwiceLogsOnce(t *testing.T) {
	r := newRig(t)
	results := failure(r.claim(r.worker, 1)[0])
	check(r.Settle(t.Context(), r.worker.NodeID, results))
	check(r.Settle(t.Context(), r.worker.NodeID, results))
	var logged int
	check(r.pool.QueryRow(t.Context(), "SELECT count(*) FROM runs").Scan(&logged))
	if letters := must(r.DeadLetters(t.Context(), LogFilter{Before: uuid.Max, Limit: 9})); logged != 1 || len(letters) != 1 {
		t.Errorf("%d runs and %d dead letters", logged, len(letters))
	}
}

func TestNewsBringsAnEditThatCommitsOutOfOrder(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	var between News
	check(r.Transact(ctx, func(tx *Store) error {
		check(tx.UpdateTrigger(ctx, r.trigger))
		check(r.q.ChangeInsert(ctx, uuid.New()))
		between = must(r.News(ctx, r.worker.NodeID, ""))
		return nil
	}))
	after := must(r.News(ctx, r.worker.NodeID, between.Snapshot))
	if len(after.Changed) != 1 || after.Changed[0] != r.trigger.ID || len(must(r.News(ctx, r.worker.NodeID, after.Snapshot)).Changed) > 0 {
		t.Errorf("the news brought %v, want %v once", after.Changed, r.trigger.ID)
	}
}

func TestAFrozenNodesLocksDoNotBlockItsEviction(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	frozen := must(Open(r.url, "frozen", r.keys))
	defer frozen.Close()
	id := must(frozen.AddNode(ctx, NodeInfo{OpsAddresses: []string{}}))
	r.silence(id)
	tx := must(frozen.pool.Begin(ctx))
	defer func() { _ = tx.Rollback(ctx) }()
	must(tx.Exec(ctx, "SELECT FROM nodes WHERE id = $1 FOR KEY SHARE", id))
	if !must(r.Evict(ctx, id)) {
		t.Error("the node was not evicted")
	}
}

func TestRestartingTakesNoLockThatADumpWouldBlock(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	dump := must(r.beats.Begin(ctx))
	defer func() { _ = dump.Rollback(ctx) }()
	must(dump.Exec(ctx, "LOCK schema_versions, triggers, pending, runs, run_partitions, nodes IN ACCESS SHARE MODE"))
	if err := errors.Join(r.Prepare(ctx), r.ExtendLog(ctx, time.Hour)); err != nil {
		t.Error(err)
	}
}
