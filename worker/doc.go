// Package worker is the run engine. It claims the pending runs of the slots that it owns a
// little ahead of time, starts each from a timer, and settles the results in batches.
//
//	Postgres ─► feeder ─► timers ─► screen ─► lane ─► pool ─► attempt ─► settler ─► Postgres
//
// The screen applies a trigger's filter and orderBy. A lane is one trigger: it applies the
// overlap policy, concurrency, order, the rate limit, a pause and the hold on a failing
// workflow. A pool is one workflow: it applies maxConcurrency. A run that waits for a retry or
// for its completion goes back to Postgres, and is claimed again when its time comes.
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
//   - A lane and a pool each hold a bounded number of runs. The rest stay in Postgres, out of
//     the way of other triggers' runs, and are paged in as room comes free.
package worker
