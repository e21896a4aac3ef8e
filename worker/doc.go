// Package worker is the run engine. It claims the pending runs of the slots that it owns a
// little ahead of time, starts each from a timer, and settles the results in batches.
//
//	Postgres ─► feeder ─► timers ─► lane ─► pool ─► attempt ─► settler ─► Postgres
//
// A lane is one trigger: it applies the overlap policy, and holds runs while the trigger is
// paused. A pool is one workflow: it applies maxConcurrency. A run that is to be retried goes
// back to Postgres, and is claimed again when its time comes.
//
// Invariants:
//
//   - Nothing starts unless a heartbeat and a reading of the edits were both sent within the
//     last second. So a node that is cut off stops before it can be replaced, and no run starts
//     under settings that are more than a second out of date.
//   - A run belongs to the node that started it. When its slot moves, it finishes here, and
//     the new owner counts it as in the way.
//   - Every claimed run is in the engine or in the settler. If the feeder is ever unsure of
//     that, because a statement failed, it releases all its slots and takes them again.
package worker
