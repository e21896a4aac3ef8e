package trigger

import "math"

// OverlapPolicy decides the fate of an occurrence that comes due while the trigger's
// previous run is running or retrying.
type OverlapPolicy string

// The overlap policies.
const (
	BufferOne      OverlapPolicy = "buffer_one"
	BufferAll      OverlapPolicy = "buffer_all"
	Skip           OverlapPolicy = "skip"
	CancelOther    OverlapPolicy = "cancel_other"
	TerminateOther OverlapPolicy = "terminate_other"
	AllowAll       OverlapPolicy = "allow_all"
)

// MaxBuffered is how many occurrences BufferAll lets wait.
const MaxBuffered = 1000

// Skips reports whether an overlapping occurrence is skipped, given how many others already
// wait because they overlapped.
func (p OverlapPolicy) Skips(buffered int) bool {
	return p == Skip || p == BufferOne && buffered >= 1 || p == BufferAll && buffered >= MaxBuffered
}

// Stops reports whether an overlapping occurrence takes the place of the runs before it.
func (p OverlapPolicy) Stops() bool { return p == CancelOther || p == TerminateOther }

// Width is how many of a trigger's runs may be under way at once.
func (r *Rules) Width() int {
	switch {
	case r.ReusesThread():
		return 1
	case r.OverlapPolicy == AllowAll:
		return math.MaxInt
	}
	return max(r.Concurrency, 1)
}
