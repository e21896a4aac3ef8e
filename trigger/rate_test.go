package trigger

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestARateLimitHoldsInEveryWindowAndDelaysNoFurther(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		limit := RateLimit{Runs: 1 + random.IntN(5), PerSeconds: 1 + random.IntN(3)}
		var kept, all []time.Time
		for now := epoch; len(all) < 100; all = append(all, now) {
			now = now.Add(time.Duration(random.IntN(1500)) * time.Millisecond)
			want := now
			if len(all) >= limit.Runs {
				want = later(now, all[len(all)-limit.Runs].Add(limit.Period()))
			}
			now = later(now, limit.Opens(kept))
			if kept = limit.Record(kept, now); !now.Equal(want) || len(kept) > limit.Runs {
				t.Fatalf("seed %d: a start at %v with %d kept, want it at %v", seed, now, len(kept), want)
			}
		}
	}
}
