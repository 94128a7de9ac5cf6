package seckill

import (
	"context"
	"errors"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	// largestBatch is the server's limit.
	largestBatch = 1024
	// With two batches on their way, the server works on one while the other's reply travels.
	mostSenders = 2
	// A batch's purchases share a deadline, so it takes none that come this much later than its first.
	longestGathering = 100 * time.Millisecond
)

var errWrongCount = errors.New("seckill: the reply does not have one outcome for each purchase")

// The server names the purchase that spoils a batch.
var culpritPattern = regexp.MustCompile(`^\w+ purchase (\d+):`)

// A merger gathers the purchases that arrive while earlier ones are on their way.
type merger struct {
	// The mutex also guards the lanes, and the tickets where they say so.
	sync.Mutex
	lanes map[laneKey]*lane
}

// A laneKey is what the purchases of one BATCH have in common.
type laneKey struct {
	sale  string
	hold  time.Duration
	queue bool
}

// A lane exists only while it has senders.
type lane struct {
	senders int
	unsent  []*batch
}

type batch struct {
	// ctx has the first caller's values, for hooks that trace, and nobody's cancellation.
	ctx     context.Context
	opened  time.Time
	tickets []*ticket
	// done wakes all the callers at once, which costs less than a channel for each.
	done chan struct{}
}

// A ticket is one purchase in a batch.
type ticket struct {
	quantity           int64
	buyer, order, data string
	// These two need the merger's mutex.
	isSent, isWithdrawn bool
	// These two are for the caller once the batch is done.
	reply any
	err   error
}

func (c *Client) merge(ctx context.Context, sale string, p *Purchase) (Receipt, error) {
	if ctx.Err() != nil {
		return Receipt{Order: p.Order}, context.Cause(ctx)
	}
	t := &ticket{quantity: p.Quantity, buyer: p.Buyer, order: p.Order, data: p.Data}
	select {
	case <-c.join(ctx, laneKey{sale, p.Hold, p.Queue}, t):
		return receipt(p.Order, t.reply), t.err
	case <-ctx.Done():
	}
	c.merger.Lock()
	defer c.merger.Unlock()
	t.isWithdrawn = true
	return Receipt{Order: p.Order}, (&call{mayHaveRun: t.isSent}).explain(p.Order, context.Cause(ctx))
}

// join adds the ticket to the lane's newest batch, and sees that someone will send it.
func (c *Client) join(ctx context.Context, key laneKey, t *ticket) (done <-chan struct{}) {
	c.merger.Lock()
	defer c.merger.Unlock()
	l := c.merger.lanes[key]
	if l == nil {
		l = &lane{}
		c.merger.lanes[key] = l
	}
	if len(l.unsent) == 0 || !l.unsent[len(l.unsent)-1].hasRoom() {
		l.unsent = append(l.unsent, &batch{ctx: context.WithoutCancel(ctx), opened: time.Now(), done: make(chan struct{})})
		if l.senders < mostSenders {
			l.senders++
			go c.drain(key, l)
		}
	}
	b := l.unsent[len(l.unsent)-1]
	b.tickets = append(b.tickets, t)
	return b.done
}

func (b *batch) hasRoom() bool {
	return len(b.tickets) < largestBatch && time.Since(b.opened) < longestGathering
}

// drain sends the lane's batches, oldest first, until none is left.
func (c *Client) drain(key laneKey, l *lane) {
	for {
		// Callers that are ready to run get to join first. Otherwise every other batch would hold just one.
		runtime.Gosched()
		c.merger.Lock()
		if len(l.unsent) == 0 {
			if l.senders--; l.senders == 0 {
				delete(c.merger.lanes, key)
			}
			c.merger.Unlock()
			return
		}
		b := l.unsent[0]
		l.unsent = slices.Delete(l.unsent, 0, 1)
		c.merger.Unlock()
		c.deliver(key, b)
		close(b.done)
	}
}

// deliver gives each ticket its outcome. A purchase that the server calls a mistake fails alone.
func (c *Client) deliver(key laneKey, b *batch) {
	ctx, cancel := context.WithDeadline(b.ctx, b.opened.Add(c.timeout))
	defer cancel()
	var call call
	for open := b.tickets; len(open) > 0; {
		reply, err := call.run(ctx, c, func() command {
			open = c.merger.board(open)
			return key.command(open)
		})
		if i := culprit(err); i >= 0 && i < len(open) {
			open[i].err = call.explain(open[i].order, err)
			open = slices.Delete(open, i, i+1)
			continue
		}
		replies := list(reply)
		if err == nil && len(replies) != len(open) {
			err, call.mayHaveRun = errWrongCount, true
		}
		for i, t := range open {
			if t.err = call.explain(t.order, err); err == nil {
				t.reply = replies[i]
			}
		}
		return
	}
}

// board drops the tickets whose callers have left, and marks the rest as sent.
func (m *merger) board(tickets []*ticket) []*ticket {
	m.Lock()
	defer m.Unlock()
	tickets = slices.DeleteFunc(tickets, func(t *ticket) bool { return t.isWithdrawn })
	for _, t := range tickets {
		t.isSent = true
	}
	return tickets
}

func (key laneKey) command(tickets []*ticket) command {
	if len(tickets) == 0 {
		return nil
	}
	cmd := append(make(command, 0, 7+4*len(tickets)), "SECKILL.BATCH", key.sale)
	cmd = append(cmd.withHold(key.hold).withQueue(key.queue), "PURCHASES", len(tickets))
	for _, t := range tickets {
		// A pointer fits in an interface without an allocation.
		cmd = append(cmd, &t.quantity, &t.buyer, &t.order, &t.data)
	}
	return cmd
}

// culprit is the index of the purchase that err names, or -1.
func culprit(err error) int {
	if err != nil {
		if match := culpritPattern.FindStringSubmatch(err.Error()); match != nil {
			number, _ := strconv.Atoi(match[1])
			return number - 1
		}
	}
	return -1
}
