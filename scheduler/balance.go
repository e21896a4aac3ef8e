package scheduler

import (
	"cmp"
	"slices"

	"github.com/belfry/belfry/trigger"
)

// balance gives every slot to one of the workers, so that their shares differ by at most one
// and as few slots as possible leave their present owners.
func balance(workers []int64, owners map[trigger.Slot]int64) map[trigger.Slot]int64 {
	if len(workers) == 0 {
		return nil
	}
	held := map[int64]int{}
	for _, owner := range owners {
		held[owner]++
	}
	// The larger shares go to those that hold most already.
	ranked := slices.Clone(workers)
	slices.SortStableFunc(ranked, func(a, b int64) int { return cmp.Compare(held[b], held[a]) })
	room := make(map[int64]int, len(ranked))
	for i, worker := range ranked {
		if room[worker] = trigger.Slots / len(ranked); i < trigger.Slots%len(ranked) {
			room[worker]++
		}
	}

	next := make(map[trigger.Slot]int64, trigger.Slots)
	var loose []trigger.Slot
	for slot := range trigger.Slot(trigger.Slots) {
		if owner := owners[slot]; room[owner] > 0 {
			next[slot] = owner
			room[owner]--
		} else {
			loose = append(loose, slot)
		}
	}
	for _, worker := range ranked {
		for _, slot := range loose[:room[worker]] {
			next[slot] = worker
		}
		loose = loose[room[worker]:]
	}
	return next
}
