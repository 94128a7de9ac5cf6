// Buys a unit and works under a lock, with go-redis. Usage: example HOST PORT [cluster]
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	lease = 30 * time.Second
	wait  = 30 * time.Second
)

// buy gives the status. The order id makes a resend harmless, so OK is a win even if nothing was taken.
func buy(ctx context.Context, rdb redis.UniversalClient, sale, buyer, order string) (string, error) {
	reply, err := rdb.Do(ctx, "SECKILL.DECR", sale, 1, "BUYER", buyer, "ORDER", order).Slice()
	if err != nil {
		return "", err
	}
	return reply[0].(string), nil
}

// buyCart takes one unit of each sale, or nothing. In a cluster the sales must share a hash tag.
func buyCart(ctx context.Context, rdb redis.UniversalClient, first, second, order string) (string, error) {
	cmd := redis.NewSliceCmd(ctx, "SECKILL.MDECR", 2, first, second, 1, 1, "ORDER", order)
	cmd.SetFirstKeyPos(2) // Otherwise a cluster client routes by the first argument, which is the count.
	if err := rdb.Process(ctx, cmd); err != nil {
		return "", err
	}
	return cmd.Val()[0].(string), nil
}

// withLock waits for the lock and runs work with its fence.
func withLock(ctx context.Context, rdb redis.UniversalClient, key string, work func(fence int64) error) error {
	token := rand.Text() // Our own token, so that a resent LOCK does not wait for itself.
	// A time.Duration would be sent as nanoseconds.
	grant, err := rdb.Do(ctx, "SECKILL.LOCK", key, lease.Milliseconds(), "TOKEN", token, "BLOCK", wait.Milliseconds()).Slice()
	if errors.Is(err, redis.Nil) {
		return fmt.Errorf("%s stayed busy", key)
	} else if err != nil {
		return err
	}
	// The lock is released even if ctx has been cancelled meanwhile.
	defer rdb.Do(context.WithoutCancel(ctx), "SECKILL.UNLOCK", key, token)
	return work(grant[1].(int64))
}

func run(ctx context.Context, rdb redis.UniversalClient) error {
	status, err := buy(ctx, rdb, "sale:phone", "buyer-1", "order-1")
	if err != nil {
		return err
	}
	fmt.Println("purchase:", status)
	if status, err = buyCart(ctx, rdb, "{extras}:case", "{extras}:cable", "order-2"); err != nil {
		return err
	}
	fmt.Println("cart:", status)
	return withLock(ctx, rdb, "lock:invoice", func(fence int64) error {
		_, err := fmt.Println("fence:", fence)
		return err
	})
}

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: example HOST PORT [cluster]")
	}
	rdb := redis.NewUniversalClient(&redis.UniversalOptions{
		Addrs:         []string{net.JoinHostPort(os.Args[1], os.Args[2])},
		IsClusterMode: len(os.Args) > 3 && os.Args[3] == "cluster",
		ReadTimeout:   wait + 5*time.Second, // The default of 5 seconds would cut the wait short.
	})
	if err := errors.Join(run(context.Background(), rdb), rdb.Close()); err != nil {
		log.Fatal(err)
	}
}
