package seckill

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// start gives a client on a server of the test's own. The conformance suite covers all that is not particular to Go.
func start(t testing.TB) (*Client, *redis.Client) {
	socket := filepath.Join(t.TempDir(), "s")
	server := exec.Command(cmp.Or(os.Getenv("REDIS_SERVER"), "redis-server"),
		"--port", "0", "--unixsocket", socket, "--save", "", "--loadmodule", os.Getenv("SECKILL_MODULE"))
	server.Dir = filepath.Dir(socket)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	rdb := redis.NewClient(&redis.Options{Addr: socket, ReadTimeout: time.Minute})
	client := New(rdb, Options{Timeout: time.Minute})
	t.Cleanup(func() {
		_, _, _ = client.Close(), rdb.Close(), server.Process.Kill()
		_ = server.Wait()
	})
	waitUntil(t, "the server has started with SECKILL_MODULE", func() bool {
		_, err := os.Stat(socket)
		return err == nil && rdb.Ping(t.Context()).Err() == nil
	})
	return client, rdb
}

func waitUntil(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for end := time.Now().Add(time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}
