package lease

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/belfry/belfry/trigger"
)

// FollowSlots calls given with the slots on this session's lease: now, after each change, and
// every two seconds. It returns when ctx ends or etcd fails.
func (s *Session) FollowSlots(ctx context.Context, given func([]trigger.Slot)) error {
	return s.follow(ctx, "slots/", func() (time.Duration, error) {
		call, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		reply, err := s.client.Get(call, s.config.key("slots/"), clientv3.WithPrefix())
		if err != nil {
			return 0, fmt.Errorf("read slots from etcd: %w", err)
		}
		slots := []trigger.Slot{}
		for _, kv := range reply.Kvs {
			if slot, ok := numberOf(kv.Key); ok && clientv3.LeaseID(kv.Lease) == s.session.Lease() {
				slots = append(slots, trigger.Slot(slot))
			}
		}
		given(slots)
		return 2 * time.Second, nil
	})
}

// numberOf reads the node or slot that a key ends in.
func numberOf(key []byte) (int64, bool) {
	n, err := strconv.ParseInt(path.Base(string(key)), 10, 64)
	return n, err == nil
}
