package seckill

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	pageSize = 100
	// longestRead bounds a blocking read. A reader that is stopped awaits its reply, to hand back what is in it.
	longestRead = time.Second
)

// fetchNew waits in the server for new events. It polls if the streams are in several slots, or no connection is free.
func (r *reader) fetchNew(ctx context.Context) error {
	slots := r.client.bySlot(r.Streams)
	if len(slots) == 1 {
		if node := r.client.admit(ctx, r.Streams[0], time.Millisecond); node != nil {
			ctx, block := context.WithoutCancel(ctx), min(max(time.Until(r.nextSweep), time.Millisecond), longestRead)
			var read *redis.XStreamSliceCmd
			r.client.blockers.run(ctx, node, func(blocker *redis.Client) {
				read = blocker.XReadGroup(ctx, r.newEvents(r.Streams, block))
			})
			if r.keep(read); errors.Is(read.Err(), redis.Nil) {
				return nil
			}
			return read.Err()
		}
	}
	pipe := r.client.rdb.Pipeline()
	var reads []*redis.XStreamSliceCmd
	for _, streams := range slots {
		// To go-redis, a negative time means not to block.
		reads = append(reads, pipe.XReadGroup(ctx, r.newEvents(streams, -1)))
	}
	err := execute(context.WithoutCancel(ctx), pipe, "")
	if r.keep(reads...); len(r.fetched) == 0 {
		sleep(ctx, max(100*time.Millisecond, time.Duration(len(slots))*5*time.Millisecond))
	}
	return err
}

func (r *reader) newEvents(streams []string, block time.Duration) *redis.XReadGroupArgs {
	return &redis.XReadGroupArgs{
		Streams: slices.Concat(streams, slices.Repeat([]string{">"}, len(streams))),
		Group:   r.Group, Consumer: r.Consumer, Count: pageSize, Block: block,
	}
}

func (r *reader) keep(reads ...*redis.XStreamSliceCmd) {
	for _, read := range reads {
		if read.Err() != nil {
			continue
		}
		for _, stream := range read.Val() {
			for _, entry := range stream.Messages {
				r.fetched = append(r.fetched, delivery{entry, stream.Stream, 1})
			}
		}
	}
}

// A sweep goes once through each stream's pending events, and trims the stream.
type sweep struct {
	began time.Time
	// takesOwn is whether it takes the events under the reader's own name, however new they are.
	takesOwn bool
	// It has come to the entry id from, in the first of streams.
	streams []string
	from    string
}

func (r *reader) continueSweep(ctx context.Context) error {
	if r.sweep == nil {
		r.sweep, r.mayOwnEvents = &sweep{time.Now(), r.mayOwnEvents, r.Streams, "-"}, false
	}
	s := r.sweep
	if len(s.streams) == 0 {
		// New events get as much time as old ones took, so that handlers that fail slowly cannot starve them.
		rest := max(time.Second, time.Duration(len(r.Streams))*50*time.Millisecond, time.Since(s.began))
		r.sweep, r.nextSweep = nil, time.Now().Add(rest)
		return nil
	}
	stream, primary := s.streams[0], r.client.rdb
	if node, err := r.client.primary(ctx, stream); err != nil {
		return err
	} else if node != nil {
		primary = node
	}
	page := &redis.XPendingExtArgs{Stream: stream, Group: r.Group, Start: s.from, End: "+", Count: pageSize}
	if !s.takesOwn {
		page.Idle = r.TakeOver
	}
	pending, err := primary.XPendingExt(ctx, page).Result()
	if err == nil {
		err = r.takeOver(ctx, stream, pending)
	}
	if err != nil {
		return err
	}
	if len(pending) == pageSize {
		s.from = "(" + pending[pageSize-1].ID
		return nil
	}
	if s.streams, s.from = s.streams[1:], "-"; r.untrimmed[stream] {
		err = trim(ctx, primary, stream, r.Group)
		r.untrimmed[stream] = err != nil
	}
	return err
}

func (r *reader) takeOver(ctx context.Context, stream string, pending []redis.XPendingExt) error {
	claim := &redis.XClaimArgs{Stream: stream, Group: r.Group, Consumer: r.Consumer, MinIdle: r.TakeOver}
	counts := map[string]int64{}
	for _, entry := range pending {
		if entry.Idle >= r.TakeOver || entry.Consumer == r.Consumer {
			// An entry that another worker takes meanwhile is idle for less than any of these, and is left to it.
			claim.Messages, claim.MinIdle = append(claim.Messages, entry.ID), min(claim.MinIdle, entry.Idle)
			counts[entry.ID] = entry.RetryCount + 1
		}
	}
	if len(claim.Messages) == 0 {
		return nil
	}
	entries, err := r.client.rdb.XClaim(ctx, claim).Result()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		r.fetched = append(r.fetched, delivery{entry, stream, counts[entry.ID]})
	}
	return nil
}
