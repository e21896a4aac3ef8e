package trigger

// OverlapPolicy decides the fate of an occurrence that comes due while the trigger's
// previous run is running or retrying.
type OverlapPolicy string

// BufferOne lets one occurrence wait, and skips the rest.
const BufferOne OverlapPolicy = "buffer_one"

// Skips reports whether an overlapping occurrence is skipped, given how many others already
// wait because they overlapped.
func (p OverlapPolicy) Skips(buffered int) bool { return buffered >= 1 }
