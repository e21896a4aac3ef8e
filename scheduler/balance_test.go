package scheduler

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/belfry/belfry/trigger"
)

func TestBalanceIsEvenAndMovesNoMoreThanItMust(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	workers, owners, lastID := []int64{1}, map[trigger.Slot]int64{}, int64(1)
	for range 300 {
		before := shares(owners)
		next := balance(workers, owners)
		after := shares(next)
		if len(next) != trigger.Slots || len(after) != len(workers) {
			t.Fatalf("%d slots went to %d of %d workers", len(next), len(after), len(workers))
		}
		for _, worker := range workers {
			if extra := after[worker] - trigger.Slots/len(workers); extra != 0 && extra != 1 {
				t.Fatalf("one of %d workers has %d slots", len(workers), after[worker])
			}
		}
		for slot, owner := range owners {
			if next[slot] != owner && (after[owner] >= before[owner] || after[next[slot]] <= before[next[slot]]) {
				t.Fatalf("slot %d moved from %d to %d for nothing", slot, owner, next[slot])
			}
		}
		if owners = next; len(workers) > 1 && random.IntN(9) < 4 {
			gone := random.IntN(len(workers))
			workers = slices.Delete(workers, gone, gone+1)
		} else {
			lastID++
			workers = append(workers, lastID)
		}
	}
}

func shares(owners map[trigger.Slot]int64) map[int64]int {
	counts := map[int64]int{}
	for _, owner := range owners {
		counts[owner]++
	}
	return counts
}
