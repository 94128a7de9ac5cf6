// The conformance suite's driver. ../../../conformance/README.md has the protocol.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"reflect"
	"strings"
	"sync"
	"time"

	"seckill"
)

type object = map[string]any

// A request has the arguments of every operation.
type request struct {
	Seq                                                            int64
	Op, Tell, Client, Topology, Key, Buyer, Order, Data, ID, State string
	Token, Group, Consumer, Dead, Prefix                           string
	Keys, Streams, Pick, Drop, Names, Scripts                      []string
	Quantities, Deltas                                             []int64
	Stock, Quantity, Delta, Total, Version, Ordered, Tries         int64
	Port, Resp, Pool, Database, Callers, Batch                     int
	Sentinels                                                      []int
	Deadline, Timeout, Within, Ms, TTL, Wait, Keep, Longest, Idle  int64
	Hold                                                           *int64
	Shared                                                         *int
	Queue, Together, NoRestock, Trim, Report, ReadOnly             bool
	Lock                                                           seckill.Guard
	Settings                                                       object

	cancel context.CancelFunc
	words  chan string
}

var (
	running sync.Map
	output  sync.Mutex
)

func main() {
	for input := json.NewDecoder(os.Stdin); ; {
		r := &request{}
		if input.Decode(r) != nil {
			return
		}
		if r.Tell == "" {
			ctx, cancel := context.WithCancel(context.Background())
			r.cancel, r.words = cancel, make(chan string, 16)
			running.Store(r.Seq, r)
			go r.answer(ctx)
		} else if found, ok := running.Load(r.Seq); ok && r.Tell == "cancel" {
			found.(*request).cancel()
		} else if ok {
			found.(*request).words <- r.Tell
		}
	}
}

func (r *request) answer(ctx context.Context) {
	defer running.Delete(r.Seq)
	defer r.cancel()
	if r.Within > 0 {
		limited, cancel := context.WithTimeout(ctx, ms(r.Within))
		defer cancel()
		ctx = limited
	}
	result, err := r.run(ctx)
	if err == nil {
		r.say(object{"ok": plain(result)})
		return
	}
	line := object{"error": "failed", "message": err.Error()}
	if unknown := (*seckill.UnknownError)(nil); errors.As(err, &unknown) {
		line["error"], line["id"] = "unknown", unknown.ID
	} else if errors.Is(err, seckill.ErrLostWrites) {
		line["error"] = "lostwrites"
	} else if errors.Is(err, seckill.ErrLockLost) {
		line["error"] = "lost"
	} else if errors.Is(err, context.Canceled) {
		line["error"] = "cancelled"
	}
	r.say(line)
}

func (r *request) say(line object) {
	line["seq"] = r.Seq
	output.Lock()
	defer output.Unlock()
	if err := json.NewEncoder(os.Stdout).Encode(line); err != nil {
		panic(err)
	}
}

// The protocol's names for the fields that the library calls something else.
var renamed = map[string]string{"ID": "order", "Amendment": "id"}

// plain turns the library's types into the protocol's.
func plain(value any) any {
	switch value := value.(type) {
	case time.Time:
		return max(value.UnixMilli(), 0)
	case time.Duration:
		return value.Milliseconds()
	}
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			return plain(v.Elem().Interface())
		}
	case reflect.Slice:
		items := []any{}
		for i := range v.Len() {
			items = append(items, plain(v.Index(i).Interface()))
		}
		return items
	case reflect.Struct:
		fields := object{}
		for i := range v.NumField() {
			field, item := v.Type().Field(i), v.Field(i)
			if name, ok := renamed[field.Name]; ok {
				fields[name] = plain(item.Interface())
			} else if field.Anonymous {
				maps.Copy(fields, plain(item.Interface()).(object))
			} else {
				fields[strings.ToLower(field.Name)] = plain(item.Interface())
			}
		}
		return fields
	}
	return value
}

// instant gives the zero time for 0.
func instant(unixMillis int64) time.Time {
	if unixMillis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(unixMillis)
}

func ms(count int64) time.Duration { return time.Duration(count) * time.Millisecond }
