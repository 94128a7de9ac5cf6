package seckill

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	pageSize = 100
	// readerTick is how often a reader looks for abandoned events, trims, and notices that its context has ended.
	readerTick = time.Second
)

// An Event is one change of an order. Fields that do not apply are zero.
type Event struct {
	// Entry is the stream's id for the event, which is the same each time that it is delivered.
	Entry                    string
	Kind                     EventKind
	Sale, Order, Buyer, Data string
	Quantity                 int64
	At, Deadline             time.Time
	// From is the order's state until then, for an amendment or an order that was queued or expired.
	From OrderState
	// Amendment is the id of the amendment that changed the quantity by Delta.
	Amendment string
	Delta     int64
	NoRestock bool
}

// A Subscription says how to read a sale's stream as a member of a consumer group.
type Subscription struct {
	// A Group that is missing is made, and starts at the oldest event. Each worker needs its own Consumer.
	Stream, Group, Consumer string
	// TakeOver is how long an event stays unacknowledged before it is delivered again, to any worker.
	// Events are fetched 100 at a time, so allow for handling that many. The default is a minute.
	TakeOver time.Duration
	// Trim removes the events that every group of the stream has acknowledged.
	Trim bool
	// Replicas is how many replicas must have an event before it is handled, so that a failover cannot undo it.
	Replicas int
	// OnError hears of the errors that the reader outlives. By default they go to [slog.Default].
	OnError func(error)
}

// ReadEvents hands each event to handle, one at a time, and acknowledges it when that returns nil. It outlives
// failovers and the handler's errors, and returns when ctx ends or the server refuses it for good.
//
// An event can come twice, and one that comes again can follow later ones.
func (c *Client) ReadEvents(ctx context.Context, s Subscription, handle func(context.Context, Event) error) error {
	if s.Stream == "" || s.Group == "" || s.Consumer == "" || s.TakeOver < 0 {
		return errors.New("seckill: a subscription needs a Stream, a Group and a Consumer, and no negative TakeOver")
	}
	ctx, done := c.untilClosed(ctx)
	defer done()
	s.TakeOver = cmp.Or(s.TakeOver, time.Minute)
	if s.OnError == nil {
		s.OnError = func(err error) { slog.WarnContext(ctx, "seckill: reading events", "stream", s.Stream, "error", err) }
	}
	r := reader{Subscription: s, client: c, handle: handle, cursor: "0-0"}
	for failures := 0; ctx.Err() == nil; {
		switch err := r.step(ctx); {
		case err == nil || ctx.Err() != nil:
			failures = 0
		case isTransient(err) || errorCode(err) == "NOGROUP":
			s.OnError(err)
			refreshRoutes(ctx, c.rdb, err)
			sleep(ctx, backoff(failures))
			r.hasGroup, failures = false, failures+1
		default:
			return err
		}
	}
	return context.Cause(ctx)
}

type reader struct {
	Subscription
	client   *Client
	handle   func(context.Context, Event) error
	hasGroup bool
	// cursor is how far the search for abandoned events has come, and nextSearch is when it starts again.
	cursor     string
	nextSearch time.Time
}

func (r *reader) step(ctx context.Context) error {
	rdb := r.client.rdb
	if !r.hasGroup {
		err := rdb.XGroupCreateMkStream(ctx, r.Stream, r.Group, "0").Err()
		if err != nil && errorCode(err) != "BUSYGROUP" {
			return err
		}
		r.hasGroup = true
	}
	fetch := r.fetchNew
	if time.Now().After(r.nextSearch) {
		fetch = r.fetchAbandoned
	}
	page, err := fetch(ctx)
	if err == nil && len(page) > 0 && r.Replicas > 0 {
		page, err = r.awaitReplicas(ctx, page)
	}
	for _, entry := range page {
		if err != nil || ctx.Err() != nil {
			break
		}
		if failure := r.handle(ctx, event(entry)); failure == nil {
			err = rdb.XAck(context.WithoutCancel(ctx), r.Stream, r.Group, entry.ID).Err()
		} else if ctx.Err() == nil {
			r.OnError(failure)
		}
	}
	return err
}

func (r *reader) fetchNew(ctx context.Context) ([]redis.XMessage, error) {
	// To go-redis, a negative time means not to block.
	rdb, block := r.client.rdb, time.Duration(-1)
	if r.client.takeSeat(ctx, time.Millisecond) {
		defer r.client.leaveSeat()
		rdb, block = r.client.waiting, readerTick
	}
	streams, err := rdb.XReadGroup(ctx, &redis.XReadGroupArgs{
		Streams: []string{r.Stream, ">"}, Group: r.Group, Consumer: r.Consumer, Count: pageSize, Block: block,
	}).Result()
	if errors.Is(err, redis.Nil) {
		if block < 0 {
			sleep(ctx, readerTick/10)
		}
		return nil, nil
	}
	if len(streams) == 0 {
		refreshRoutes(ctx, rdb, err)
		return nil, err
	}
	return streams[0].Messages, err
}

func (r *reader) fetchAbandoned(ctx context.Context) ([]redis.XMessage, error) {
	page, cursor, err := r.client.rdb.XAutoClaim(ctx, &redis.XAutoClaimArgs{
		Stream: r.Stream, Group: r.Group, Consumer: r.Consumer, MinIdle: r.TakeOver, Start: r.cursor, Count: pageSize,
	}).Result()
	if err != nil {
		return nil, err
	}
	if r.cursor = cursor; cursor == "0-0" {
		r.nextSearch = time.Now().Add(readerTick)
		if r.Trim {
			err = trim(ctx, r.client.rdb, r.Stream)
		}
	}
	return page, err
}

// awaitReplicas gives the entries that the primary still has, once its replicas have them too. WAIT covers
// its own connection's writes, so the entries are claimed once more on that connection.
func (r *reader) awaitReplicas(ctx context.Context, page []redis.XMessage) ([]redis.XMessage, error) {
	claim := &redis.XClaimArgs{Stream: r.Stream, Group: r.Group, Consumer: r.Consumer}
	for _, entry := range page {
		claim.Messages = append(claim.Messages, entry.ID)
	}
	for tries := 0; ctx.Err() == nil; tries++ {
		primary := r.client.rdb
		if cluster, ok := primary.(*redis.ClusterClient); ok {
			var err error
			if primary, err = cluster.MasterForKey(ctx, r.Stream); err != nil {
				return nil, err
			}
		}
		pipe := primary.Pipeline()
		claimed, replicas := pipe.XClaimJustID(ctx, claim), pipe.Do(ctx, "WAIT", r.Replicas, millis(readerTick/2))
		if _, err := pipe.Exec(ctx); err != nil {
			return nil, err
		}
		if number(replicas.Val()) >= int64(r.Replicas) {
			isGone := func(entry redis.XMessage) bool { return !slices.Contains(claimed.Val(), entry.ID) }
			return slices.DeleteFunc(page, isGone), nil
		}
		if tries == 0 {
			r.OnError(errors.New("seckill: events are waiting for replicas"))
		}
	}
	return nil, context.Cause(ctx)
}

// trim removes the entries before the oldest that some group has not acknowledged.
func trim(ctx context.Context, rdb redis.UniversalClient, stream string) error {
	// Positions are read first, so that an entry that is delivered meanwhile is beyond them.
	groups, err := rdb.XInfoGroups(ctx, stream).Result()
	if err != nil || len(groups) == 0 {
		return err
	}
	var needed []string
	for _, group := range groups {
		needed = append(needed, group.LastDeliveredID)
		pending, err := rdb.XPending(ctx, stream, group.Name).Result()
		if err != nil {
			return err
		}
		if pending.Count > 0 {
			needed = append(needed, pending.Lower)
		}
	}
	// Each call removes a bounded number, so that the server does not stall.
	for removed := int64(1); removed > 0 && err == nil; {
		removed, err = rdb.XTrimMinIDApprox(ctx, stream, slices.MinFunc(needed, compareEntryIDs), 0).Result()
	}
	return err
}

func compareEntryIDs(a, b string) int {
	// Each part is a number with no leading zeros.
	return slices.CompareFunc(strings.Split(a, "-"), strings.Split(b, "-"), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
}

func event(entry redis.XMessage) Event {
	f := entry.Values
	return Event{
		Entry: entry.ID, Kind: EventKind(text(f["event"])),
		Sale: text(f["sale"]), Order: text(f["order"]), Buyer: text(f["buyer"]), Data: text(f["data"]),
		Quantity: number(f["quantity"]), At: instant(f["at"]), Deadline: instant(f["deadline"]),
		From: OrderState(text(f["from"])), Amendment: text(f["id"]), Delta: number(f["delta"]),
		NoRestock: number(f["norestock"]) == 1,
	}
}
