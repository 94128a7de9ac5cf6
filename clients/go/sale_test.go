package seckill

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

func TestCancelledPurchasesAreNeverMisreported(t *testing.T) {
	client, _ := start(t)
	sale := client.Sale("sale")
	must(sale.Create(t.Context(), 1_000_000))
	var callers sync.WaitGroup
	var isSold sync.Map
	for caller := range 50 {
		callers.Add(1)
		go func() {
			defer callers.Done()
			for i := range 40 {
				ctx, cancel := context.WithTimeout(t.Context(), time.Microsecond<<((caller+i)%25))
				receipt, err := sale.Buy(ctx, Purchase{Quantity: 1})
				cancel()
				if _, isUnknown := err.(*UnknownError); !isUnknown {
					isSold.Store(receipt.Order, err == nil)
				}
			}
		}()
	}
	callers.Wait()
	waitUntil(t, "the lane is gone", func() bool {
		client.lanes.Lock()
		defer client.lanes.Unlock()
		return len(client.lanes.byNode) == 0
	})
	for order, want := range isSold.Range {
		equal(t, must(sale.Order(t.Context(), order.(string))) != nil, want.(bool))
	}
}

// A tracer is a hook that notes the last command of each pipeline, with a value of its context.
type tracer struct{ seen sync.Map }

func (*tracer) DialHook(next redis.DialHook) redis.DialHook          { return next }
func (*tracer) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (h *tracer) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		h.seen.Store(cmds[len(cmds)-1].Name(), ctx.Value(h))
		return next(ctx, cmds)
	}
}

func TestAWriteRunsTheClientsHooksAndLeavesItsOptions(t *testing.T) {
	client, rdb := start(t)
	hook, retries := &tracer{}, rdb.Options().MaxRetries
	rdb.AddHook(hook)
	must(client.Sale("sale").Create(context.WithValue(t.Context(), hook, "span"), 1))
	span, _ := hook.seen.Load("seckill.sync")
	equal(t, span, any("span"))
	equal(t, rdb.Options().MaxRetries, retries)
}

func TestAnUnknownKindOfClientSellsButTakesFromNoCounter(t *testing.T) {
	_, rdb := start(t)
	client := New(struct{ redis.UniversalClient }{rdb}, Options{})
	must(client.Sale("sale").Create(t.Context(), 1))
	equal(t, must(client.Sale("sale").Buy(t.Context(), Purchase{Quantity: 1})).Status, OK)
	_, err := client.Take(t.Context(), "counter", 1)
	equal(t, err, errOtherClient)
	equal(t, client.Recover(t.Context(), "sale"), errOtherClient)
}

func TestStockTakesMoreKeysThanOneCommand(t *testing.T) {
	client, _ := start(t)
	var keys []string
	for i := range 2500 {
		keys = append(keys, strconv.Itoa(i))
	}
	must(client.Sale("2400").Create(t.Context(), 7))
	equal(t, fmt.Sprint(must(client.Stock(t.Context(), keys...))), "map[2400:{open 7}]")
	equal(t, len(must(client.Stock(t.Context()))), 0)
}

func TestHashTag(t *testing.T) {
	for key, tag := range map[string]string{"a": "a", "x{a}y{b}": "a", "{}{a}": "{}{a}", "{a": "{a", "}{{a}}": "{a"} {
		equal(t, hashTag(key), tag)
	}
}

func TestAShortDurationIsNotZero(t *testing.T) {
	for d, ms := range map[time.Duration]int64{0: 0, 1: 1, -2: -1, time.Second: 1000, time.Second + 1: 1001} {
		equal(t, millis(d), ms)
	}
}

func TestEntryIDsCompareAsNumbers(t *testing.T) {
	equal(t, slices.IsSortedFunc([]string{"0-0", "9-9", "9-10", "10-0"}, compareEntryIDs), true)
}
