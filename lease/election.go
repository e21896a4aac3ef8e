package lease

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"

	"github.com/belfry/belfry/trigger"
)

// maxTxnOps stays under etcd's default limit of 128 operations in one transaction.
const maxTxnOps = 120

var errDeposed = errors.New("no longer elected in etcd")

// Roster is what etcd says of the fleet, read while this node was the elected one.
type Roster struct {
	// Roles has each member's role, by node id.
	Roles map[int64]string
	// Slots has the member that each slot is given to, if any.
	Slots map[trigger.Slot]int64

	session *Session
	elected clientv3.Cmp
	leases  map[int64]clientv3.LeaseID
}

// Lead waits until this node is elected. Then it calls pass with a fresh roster: at once,
// whenever a member comes or goes, and after the pause that pass asks for. It returns when
// ctx ends, etcd fails or the election is lost.
func (s *Session) Lead(ctx context.Context, pass func(*Roster) (pause time.Duration)) error {
	election := concurrency.NewElection(s.session, s.config.key("election"))
	// A cancelled campaign resigns, and waits for etcd until the client is closed.
	campaign := make(chan error, 1)
	go func() { campaign <- election.Campaign(ctx, strconv.FormatInt(s.nodeID, 10)) }()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-campaign:
		if err != nil {
			return fmt.Errorf("campaign in etcd: %w", err)
		}
	}

	// Campaign also succeeds for a candidate whose own key is gone, so every read checks it.
	elected := clientv3.Compare(clientv3.CreateRevision(election.Key()), "=", election.Rev())
	return s.follow(ctx, "members/", func() (time.Duration, error) {
		roster := &Roster{session: s, elected: elected}
		if err := roster.read(ctx); err != nil {
			return 0, err
		}
		return pass(roster), nil
	})
}

func (r *Roster) read(ctx context.Context) error {
	key := r.session.config.key
	reply, err := r.commit(ctx, clientv3.OpGet(key("members/"), clientv3.WithPrefix()), clientv3.OpGet(key("slots/"), clientv3.WithPrefix()))
	if err != nil {
		return fmt.Errorf("read the fleet from etcd: %w", err)
	}
	r.Roles, r.Slots, r.leases = map[int64]string{}, map[trigger.Slot]int64{}, map[int64]clientv3.LeaseID{}
	holders := map[int64]int64{}
	for _, kv := range reply.Responses[0].GetResponseRange().Kvs {
		if id, ok := numberOf(kv.Key); ok {
			r.Roles[id], r.leases[id], holders[kv.Lease] = string(kv.Value), clientv3.LeaseID(kv.Lease), id
		}
	}
	for _, kv := range reply.Responses[1].GetResponseRange().Kvs {
		// A slot on a member's earlier lease counts as not given.
		if slot, ok := numberOf(kv.Key); ok && holders[kv.Lease] != 0 {
			r.Slots[trigger.Slot(slot)] = holders[kv.Lease]
		}
	}
	return nil
}

// Give puts each slot on the lease of the member named for it, where it is not there already.
func (r *Roster) Give(ctx context.Context, owners map[trigger.Slot]int64) error {
	var puts []clientv3.Op
	for slot, id := range owners {
		if r.Slots[slot] != id {
			key := r.session.config.key("slots/") + strconv.Itoa(int(slot))
			puts = append(puts, clientv3.OpPut(key, strconv.FormatInt(id, 10), clientv3.WithLease(r.leases[id])))
		}
	}
	for some := range slices.Chunk(puts, maxTxnOps) {
		if _, err := r.commit(ctx, some...); err != nil {
			return fmt.Errorf("give slots in etcd: %w", err)
		}
	}
	return nil
}

func (r *Roster) commit(ctx context.Context, ops ...clientv3.Op) (*clientv3.TxnResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	reply, err := r.session.client.Txn(ctx).If(r.elected).Then(ops...).Commit()
	if err == nil && !reply.Succeeded {
		return nil, errDeposed
	}
	return reply, err
}
