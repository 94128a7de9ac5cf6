package seckill

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// An UnknownError says that a write may or may not have been made. It is not a refusal.
// To find out, repeat the call with the same id.
type UnknownError struct {
	// ID is the order's id, or a restock's. It is empty for a write that needs none to be repeated.
	ID  string
	Err error
}

func (e *UnknownError) Error() string {
	return fmt.Sprintf("seckill: the outcome of the write %q is unknown: %v", e.ID, e.Err)
}

func (e *UnknownError) Unwrap() error { return e.Err }

// A command is a name, and then its arguments. The first is a key, or a count of keys.
type command []any

// forKeys starts the form of a command for several keys.
func forKeys(name string, keys []string) command {
	cmd := command{"SECKILL.M" + name, len(keys)}
	for _, key := range keys {
		cmd = append(cmd, key)
	}
	return cmd
}

// with adds an option, unless its value is empty.
func (cmd command) with(name, value string) command {
	if value == "" {
		return cmd
	}
	return append(cmd, name, value)
}

// sentOnce keeps go-redis from resending, which would hide that an earlier attempt may have run.
type sentOnce struct{ *redis.Cmd }

func (sentOnce) NoRetry() bool { return true }

// An attempt is one sending of a command. It runs apart from its caller, since go-redis does not stop
// reading when a context is cancelled.
type attempt struct {
	done  chan struct{}
	value any
	err   error
}

func send(ctx context.Context, rdb redis.UniversalClient, args command) *attempt {
	a, cmd := &attempt{done: make(chan struct{})}, redis.NewCmd(ctx, args...)
	cmd.SetFirstKeyPos(1)
	if _, isCount := args[1].(int); isCount {
		cmd.SetFirstKeyPos(2)
	}
	go func() {
		defer close(a.done)
		if err := rdb.Process(ctx, sentOnce{cmd}); err == nil {
			a.value = cmd.Val()
		} else if !errors.Is(err, redis.Nil) {
			a.err = err
			refreshRoutes(ctx, rdb, err)
		}
	}()
	return a
}

// refreshRoutes makes a cluster client look for a failover, which a dead node cannot tell it of.
func refreshRoutes(ctx context.Context, rdb redis.UniversalClient, err error) {
	if cluster, ok := rdb.(*redis.ClusterClient); ok && isTransient(err) {
		cluster.ReloadState(ctx)
	}
}

// A call is a command that is resent until it has an answer.
type call struct {
	// last is the latest attempt, which may still be on its way when the call has given up.
	last *attempt
	// mayHaveRun is whether an attempt that got no answer may have been carried out.
	mayHaveRun bool
}

// run sends what build gives, anew for each attempt. It stops if that is nil.
func (call *call) run(ctx context.Context, c *Client, build func() command) (any, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	var failure error
	for tries := 0; ctx.Err() == nil; tries++ {
		cmd := build()
		if cmd == nil {
			return nil, nil
		}
		call.last = send(ctx, c.rdb, cmd)
		select {
		case <-call.last.done:
		case <-ctx.Done():
			call.mayHaveRun = true
			continue
		}
		if failure = call.last.err; failure == nil {
			return call.last.value, nil
		}
		call.mayHaveRun = call.mayHaveRun || mayHaveRun(failure)
		if !isTransient(failure) {
			return nil, failure
		}
		sleep(ctx, backoff(tries))
	}
	if failure != nil {
		return nil, fmt.Errorf("%w, after %w", context.Cause(ctx), failure)
	}
	return nil, context.Cause(ctx)
}

// explain turns the error of a write into an UnknownError if the write may have been made.
func (call *call) explain(id string, err error) error {
	if err != nil && call.mayHaveRun {
		return &UnknownError{ID: id, Err: err}
	}
	return err
}

func (cmd command) same() command { return cmd }

func (c *Client) read(ctx context.Context, cmd command) (any, error) {
	return new(call).run(ctx, c, cmd.same)
}

func (c *Client) write(ctx context.Context, id string, cmd command) (any, error) {
	var call call
	value, err := call.run(ctx, c, cmd.same)
	return value, call.explain(id, err)
}

// errorCode is the first word of an error that the server sent, and empty for any other.
func errorCode(err error) string {
	reply, ok := errors.AsType[redis.Error](err)
	if !ok {
		return ""
	}
	code, _, _ := strings.Cut(reply.Error(), " ")
	return code
}

func isTransient(err error) bool {
	switch errorCode(err) {
	case "":
		return !errors.Is(err, redis.ErrClosed)
	case "UNREPLICATED", "UNBLOCKED", "NOREPLICAS", "READONLY", "LOADING", "BUSY",
		"MASTERDOWN", "CLUSTERDOWN", "TRYAGAIN", "MOVED", "ASK":
		return true
	}
	return false
}

func mayHaveRun(err error) bool {
	if code := errorCode(err); code != "" {
		return code == "UNREPLICATED" || code == "UNBLOCKED"
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return false
	}
	return !errors.Is(err, redis.ErrClosed) && !errors.Is(err, redis.ErrPoolTimeout)
}

// backoff grows from about 4 to about 200 milliseconds. It is random, so that a crowd spreads out.
func backoff(tries int) time.Duration {
	half := 2 * time.Millisecond << min(tries, 6)
	return half + rand.N(half)
}

func sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
}
