package main

import (
	"context"
	"errors"

	"seckill"
)

func (r *request) read(ctx context.Context, c client) error {
	subscription := seckill.Subscription{
		Streams: r.Streams, Group: r.Group, Consumer: r.Consumer, TakeOver: ms(r.Idle), Trim: r.Trim,
		Tries: r.Tries, DeadLetters: r.Dead,
	}
	if r.Report {
		subscription.OnError = func(err error) { r.say(object{"note": "trouble", "message": err.Error()}) }
	}
	if r.Batch == 0 {
		return c.ReadEvents(ctx, subscription, func(ctx context.Context, event seckill.Event) error {
			return r.obey(ctx, "event", plainEvent(event))
		})
	}
	return c.ReadBatches(ctx, subscription, r.Batch, func(ctx context.Context, batch []seckill.Event) error {
		var events []object
		for _, event := range batch {
			events = append(events, plainEvent(event))
		}
		return r.obey(ctx, "events", object{"events": events})
	})
}

func plainEvent(event seckill.Event) object {
	fields := plain(event).(object)
	fields["event"] = event.Kind
	return fields
}

// obey sends the note, and then does what the suite tells the handler to do.
func (r *request) obey(ctx context.Context, name string, note object) error {
	note["note"] = name
	r.say(note)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case word := <-r.words:
		if word == "fail" {
			return errors.New("the handler was told to fail")
		}
		return nil
	}
}
