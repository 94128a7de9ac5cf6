package seckill

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

var errWrongCount = errors.New("seckill: the reply does not have one outcome for each purchase")

// A parcel is one command of a flight: a write, or a BATCH of purchases.
type parcel []*ticket

// pack gives the purchases that can share a BATCH one parcel, and each other write its own.
func pack(tickets []*ticket) []parcel {
	type batchKey struct {
		sale  string
		hold  time.Duration
		queue bool
	}
	parcels, batches := make([]parcel, 0, len(tickets)), map[batchKey]int{}
	for i, t := range tickets {
		if t.purchase != nil {
			key := batchKey{t.key, t.purchase.Hold, t.purchase.Queue}
			if at, ok := batches[key]; ok {
				parcels[at] = append(parcels[at], t)
				continue
			}
			batches[key] = len(parcels)
		}
		parcels = append(parcels, tickets[i:i+1:i+1])
	}
	return parcels
}

func (p parcel) command(options ...any) command {
	first := p[0]
	if first.purchase == nil {
		return slices.Concat(first.cmd, options)
	}
	cmd := append(make(command, 0, 9+4*len(p)), "SECKILL.BATCH", first.key)
	cmd = cmd.withHold(first.purchase.Hold).withFlag("QUEUE", first.purchase.Queue)
	cmd = append(append(cmd, options...), "EACH", "PURCHASES", len(p))
	for _, t := range p {
		// A pointer fits in an interface without an allocation.
		cmd = append(cmd, &t.purchase.Quantity, &t.purchase.Buyer, &t.purchase.Order, &t.purchase.Data)
	}
	return cmd
}

// unpack gives each ticket its outcome. With an error in unsafe, a reply that is not an error does not count.
func (p parcel) unpack(cmd *redis.Cmd, unsafe error) {
	reply, err := result(cmd)
	for i, t := range p {
		t.reply, t.err = reply, err
		if t.purchase != nil && err == nil {
			if t.reply = errWrongCount; len(list(reply)) == len(p) {
				t.reply = list(reply)[i]
			}
			t.err, _ = t.reply.(error)
		}
		if t.err != nil || unsafe != nil {
			t.reply, t.err, t.mayHaveRun = nil, cmp.Or(t.err, unsafe), !isRefusal(t.err)
		}
	}
}

// noWait is the keyword NOWAIT. It notes when go-redis writes it, which tells a failure to connect from a lost reply.
type noWait struct{ isWritten bool }

func (n *noWait) MarshalBinary() ([]byte, error) {
	n.isWritten = true
	return []byte(n.String()), nil
}

func (*noWait) String() string { return "NOWAIT" }

// send makes one attempt at each ticket: in one pipeline, on one connection, with one wait for the replicas at its end.
func (c *Client) send(ctx context.Context, node *redis.Client, tickets []*ticket) {
	parcels := pack(tickets)
	if node == nil || len(parcels) == 0 {
		c.sendApart(ctx, parcels)
		return
	}
	pipe, keyword := c.withoutResends(node).Pipeline(), &noWait{}
	for _, p := range parcels {
		pipe.Do(ctx, p.command(keyword)...)
	}
	safety := pipe.Do(ctx, "SECKILL.SYNC")
	cmds, err := pipe.Exec(ctx)
	if err != nil && !keyword.isWritten {
		for _, t := range tickets {
			t.err = err
		}
		return
	}
	for i, p := range parcels {
		p.unpack(cmds[i].(*redis.Cmd), safety.Err())
	}
}

// sentOnce asks go-redis not to resend a command after a lost reply.
type sentOnce struct{ *redis.Cmd }

func (sentOnce) NoRetry() bool { return true }

// sendApart lets the user's client choose each command's server. A SYNC could not follow it there,
// so each reply waits for the replicas by itself.
func (c *Client) sendApart(ctx context.Context, parcels []parcel) {
	var senders sync.WaitGroup
	for _, p := range parcels {
		senders.Add(1)
		go func() {
			defer senders.Done()
			cmd := p.command().prepare(ctx)
			cmd.SetErr(c.rdb.Process(ctx, sentOnce{cmd}))
			p.unpack(cmd, nil)
		}()
	}
	senders.Wait()
}
