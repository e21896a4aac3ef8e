package schedule

import (
	"iter"
	"math/bits"
)

// set holds numbers from 0 to 63, a bit for each.
type set uint64

func only(n int) set { return 1 << n }

// span returns the numbers from low to high, both included.
func span(low, high int) set { return only(high+1) - only(low) }

// stepped returns low, low+step, and so on up to high.
func stepped(low, high, step int) set {
	if step == 1 {
		return span(low, high)
	}
	var s set
	for n := low; n <= high; n += step {
		s |= only(n)
	}
	return s
}

func (s set) has(n int) bool { return s&only(n) != 0 }

func (s set) size() int { return bits.OnesCount64(uint64(s)) }

func (s set) lowest() int { return bits.TrailingZeros64(uint64(s)) }

func (s set) highest() int { return bits.Len64(uint64(s)) - 1 }

// from returns the members that are n or more.
func (s set) from(n int) set { return s &^ (only(n) - 1) }

// below returns the members that are less than n.
func (s set) below(n int) set { return s & (only(n) - 1) }

// all yields the members in rising order.
func (s set) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := s; rest != 0; rest &= rest - 1 {
			if !yield(rest.lowest()) {
				return
			}
		}
	}
}
