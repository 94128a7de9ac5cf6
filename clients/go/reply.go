package seckill

import (
	"errors"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// result is the command's reply, for which nil is no error.
func result(cmd *redis.Cmd) (any, error) {
	reply, err := cmd.Result()
	if err == nil {
		return reply, nil
	} else if errors.Is(err, redis.Nil) {
		err = nil
	}
	return nil, err
}

// These read a reply in RESP2 or RESP3. Nil, and whatever is missing, gives the zero value.

func text(value any) string {
	s, _ := value.(string)
	return s
}

func number(value any) int64 {
	// A stream's fields are all text.
	if digits, ok := value.(string); ok {
		n, _ := strconv.ParseInt(digits, 10, 64)
		return n
	}
	n, _ := value.(int64)
	return n
}

func duration(value any) time.Duration {
	return time.Duration(number(value)) * time.Millisecond
}

func instant(value any) time.Time {
	if value == nil {
		return time.Time{}
	}
	return time.UnixMilli(number(value))
}

func list(value any) []any {
	items, _ := value.([]any)
	return items
}

func texts(value any) (items []string) {
	for _, item := range list(value) {
		items = append(items, text(item))
	}
	return items
}

// tuple gives the items of a short array.
func tuple(value any) (items [4]any) {
	copy(items[:], list(value))
	return items
}

func fields(value any) map[any]any {
	if native, ok := value.(map[any]any); ok {
		return native
	}
	pairs := map[any]any{}
	for flat := list(value); len(flat) >= 2; flat = flat[2:] {
		pairs[text(flat[0])] = flat[1]
	}
	return pairs
}

// millis rounds away from zero, which often means "none" or "for ever".
func millis(d time.Duration) int64 {
	ms := d.Milliseconds()
	switch rest := d % time.Millisecond; {
	case rest > 0:
		return ms + 1
	case rest < 0:
		return ms - 1
	}
	return ms
}
