package node

import (
	"testing"
	"time"
)

func TestClockFollowsPostgresAndIsNeverAhead(t *testing.T) {
	c := NewClock()
	local, skew := c.origin, -2*time.Hour
	// beat has Postgres read its clock after the way there, and returns how far behind it c then is.
	beat := func(there, back time.Duration) time.Duration {
		sent := local.Add(beatEvery)
		local = sent.Add(there + back)
		c.observe(sent.Add(there+skew).Round(0), sent, local)
		return local.Add(skew).Round(0).Sub(c.At(local))
	}
	const ms = time.Millisecond

	if behind := beat(ms, 40*ms); behind != 40*ms {
		t.Errorf("after one slow reply the clock is %v behind", behind)
	}
	if behind := beat(30*ms, ms); behind != ms {
		t.Errorf("after a quick reply the clock is %v behind", behind)
	}
	if behind := beat(ms, 500*ms); behind != ms {
		t.Errorf("a slow reply set the clock back to %v behind", behind)
	}
	for _, step := range []time.Duration{-time.Minute, 3 * time.Hour} {
		if skew += step; beat(ms, ms) != ms {
			t.Errorf("the clock did not follow a step of %v in Postgres's", step)
		}
	}
}
