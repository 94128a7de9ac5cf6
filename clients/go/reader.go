package seckill

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

// A Subscription says how to read sales' streams as a member of a consumer group.
type Subscription struct {
	// A Group that is missing is made, and starts at the oldest event. Each worker needs its own Consumer.
	Stream, Group, Consumer string
	// Streams are read as well as Stream, which may then be empty. In a cluster they can be in any slots.
	Streams []string
	// TakeOver is how long an event stays unacknowledged before it is delivered again, to any worker.
	// Up to 100 events of each stream are fetched at a time, so allow for handling them. The default is a minute.
	TakeOver time.Duration
	// Trim removes the events that every group of a stream has acknowledged.
	Trim bool
	// An event that fails on delivery number Tries, or later, is moved to the stream DeadLetters.
	// With neither set, it comes again for ever.
	Tries       int64
	DeadLetters string
	// OnError hears of the errors that the reader outlives. By default they go to [slog.Default].
	OnError func(error)
}

// ReadEvents hands each event to handle, one at a time, and acknowledges it when that returns nil. It outlives
// failovers and the handler's errors, and returns when ctx ends or the server refuses it for good. Before it
// returns, it hands back the events that it has fetched and not handled.
//
// An event can come twice, and one that comes again can follow later ones.
func (c *Client) ReadEvents(ctx context.Context, s Subscription, handle func(context.Context, Event) error) error {
	return c.ReadBatches(ctx, s, 1, func(ctx context.Context, events []Event) error { return handle(ctx, events[0]) })
}

// ReadBatches is [Client.ReadEvents] for up to size events of one stream at a time, and never more than 100.
// A batch fails as a whole. Its events then come again one by one, so that a bad one fails alone.
func (c *Client) ReadBatches(ctx context.Context, s Subscription, size int, handle func(context.Context, []Event) error) error {
	streams := append(slices.Clone(s.Streams), s.Stream)
	streams = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(streams))), func(key string) bool { return key == "" })
	switch {
	case len(streams) == 0 || s.Group == "" || s.Consumer == "" || s.TakeOver < 0 || size < 1:
		return errors.New("seckill: a reader needs a Stream, a Group, a Consumer, a positive size and no negative TakeOver")
	case s.Tries < 0 || (s.Tries == 0) != (s.DeadLetters == "") || slices.Contains(streams, s.DeadLetters):
		return errors.New("seckill: a positive Tries goes with DeadLetters, which must not be a stream that is read")
	}
	ctx, done := c.untilClosed(ctx)
	defer done()
	s.Streams, s.TakeOver = streams, cmp.Or(s.TakeOver, time.Minute)
	if s.OnError == nil {
		s.OnError = func(err error) { slog.WarnContext(ctx, "seckill: reading events", "group", s.Group, "error", err) }
	}
	r := reader{Subscription: s, client: c, size: size, handle: handle, mayOwnEvents: true, untrimmed: map[string]bool{}}
	err := r.run(ctx)
	if failure := r.handBack(context.WithoutCancel(ctx)); failure != nil {
		r.OnError(failure)
	}
	return err
}

// A reader goes in steps. A step that fails is tried again, so an error drops nothing that was fetched.
type reader struct {
	Subscription
	client *Client
	size   int
	handle func(context.Context, []Event) error

	lacksGroup bool
	// An event goes from fetched to handled, or to dead if it has had its tries, and is then acknowledged.
	fetched, dead, handled []delivery
	// untrimmed has the streams in which something was acknowledged since they were last trimmed.
	untrimmed map[string]bool

	// sweep is nil between sweeps.
	sweep     *sweep
	nextSweep time.Time
	// mayOwnEvents is whether events that it has not seen may be pending under its own name.
	mayOwnEvents bool
}

func (r *reader) run(ctx context.Context) error {
	for failures := 0; ctx.Err() == nil; {
		err := r.step(ctx)
		if err == nil || ctx.Err() != nil {
			failures = 0
			continue
		}
		switch errorCode(err) {
		case "WRONGTYPE", "NOPERM", "NOAUTH", "WRONGPASS":
			return err
		case "NOGROUP":
			// The group is made only now, since a full server would refuse that even if it exists.
			if r.lacksGroup = true; r.nextSweep.IsZero() {
				continue
			}
		case "":
			if errors.Is(err, redis.ErrClosed) {
				return err
			}
			r.mayOwnEvents = true
		}
		r.OnError(err)
		r.client.refreshRoutes(ctx)
		sleep(ctx, backoff(failures))
		failures++
	}
	return context.Cause(ctx)
}

func (r *reader) step(ctx context.Context) error {
	switch {
	case r.lacksGroup:
		return r.makeGroups(ctx)
	case len(r.dead) > 0:
		return r.bury(ctx)
	case len(r.handled) > 0:
		return r.acknowledge(ctx)
	case len(r.fetched) > 0:
		r.handleBatch(ctx)
		return nil
	case r.sweep != nil || time.Now().After(r.nextSweep):
		return r.continueSweep(ctx)
	}
	return r.fetchNew(ctx)
}

func (r *reader) makeGroups(ctx context.Context) error {
	pipe := r.client.rdb.Pipeline()
	for _, stream := range r.Streams {
		pipe.XGroupCreateMkStream(ctx, stream, r.Group, "0").SetFirstKeyPos(2)
	}
	err := execute(ctx, pipe, "BUSYGROUP")
	r.lacksGroup = err != nil
	return err
}

func (r *reader) handleBatch(ctx context.Context) {
	first := r.fetched[0]
	events := []Event{first.event()}
	for _, next := range r.fetched[1:min(r.size, len(r.fetched))] {
		if first.count > 1 || next.count > 1 || next.stream != first.stream {
			break
		}
		events = append(events, next.event())
	}
	batch := r.fetched[:len(events)]
	switch err := r.handle(ctx, events); {
	case err == nil:
		r.handled = batch
	case ctx.Err() != nil:
		// The stop cut it short, so it is handed back.
		return
	default:
		r.OnError(err)
		if r.Tries > 0 && len(batch) == 1 && first.count >= r.Tries {
			r.dead = batch
		}
	}
	r.fetched = r.fetched[len(batch):]
}

func (r *reader) bury(ctx context.Context) error {
	d := r.dead[0]
	var values []any
	for _, name := range slices.Sorted(maps.Keys(d.Values)) {
		values = append(values, name, d.Values[name])
	}
	values = append(values, "stream", d.stream, "entry", d.ID, "deliveries", d.count)
	err := r.client.rdb.XAdd(ctx, &redis.XAddArgs{Stream: r.DeadLetters, Values: values}).Err()
	if err == nil {
		r.handled = r.dead
	}
	// After an error the event stays pending. A full server, which refuses the move, must not stop the reader.
	r.dead = nil
	return err
}

func (r *reader) acknowledge(ctx context.Context) error {
	stream, ids := r.handled[0].stream, make([]string, len(r.handled))
	for i, d := range r.handled {
		ids[i] = d.ID
	}
	err := r.client.rdb.XAck(ctx, stream, r.Group, ids...).Err()
	if err == nil {
		r.handled, r.untrimmed[stream] = nil, r.Trim
	}
	return err
}

// handBack makes the events that were not handled look long abandoned, so that the next sweep takes them at once.
func (r *reader) handBack(ctx context.Context) (err error) {
	if len(r.handled) > 0 {
		err = r.acknowledge(ctx)
	}
	pipe := r.client.rdb.Pipeline()
	for _, d := range r.fetched {
		pipe.Do(ctx, "XCLAIM", d.stream, r.Group, r.Consumer, 0, d.ID, "TIME", 1, "RETRYCOUNT", d.count-1, "JUSTID")
	}
	return errors.Join(err, execute(ctx, pipe, ""))
}

// execute gives the pipeline's first error that is neither a nil reply nor has the harmless code.
func execute(ctx context.Context, pipe redis.Pipeliner, harmless string) error {
	cmds, err := pipe.Exec(ctx)
	failures := []error{err}
	for _, cmd := range cmds {
		failures = append(failures, cmd.Err())
	}
	return cmp.Or(slices.DeleteFunc(failures, func(err error) bool {
		return errors.Is(err, redis.Nil) || (harmless != "" && errorCode(err) == harmless)
	})...)
}
