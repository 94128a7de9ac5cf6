package seckill

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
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
