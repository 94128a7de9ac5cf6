package seckill

import (
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"
)

// ErrLostWrites is in the error of a write that the server refuses because it has lost earlier ones, as in a crash.
// A sale stays stopped until an operator acts. Locks work again once the forgotten leases have ended.
var ErrLostWrites = errors.New("seckill: the server has lost writes")

// An UnknownError says that a write may or may not have been made. It is not a refusal.
// To find out, repeat the call with the same id.
type UnknownError struct {
	// ID is the order's id, or a restock's. It is empty for a write that needs none to be repeated,
	// and for [Client.Take], which must not be repeated.
	ID  string
	Err error
}

func (e *UnknownError) Error() string {
	return fmt.Sprintf("seckill: the outcome of the write %q is unknown: %v", e.ID, e.Err)
}

func (e *UnknownError) Unwrap() error { return e.Err }

// errorCode is the first word of an error that the server sent, and empty for any other.
func errorCode(err error) string {
	var reply redis.Error
	if err == nil || !errors.As(err, &reply) {
		return ""
	}
	code, _, _ := strings.Cut(reply.Error(), " ")
	return code
}

// isTransient is whether the same command may succeed if it is sent again.
func isTransient(err error) bool {
	switch errorCode(err) {
	case "":
		return err != nil && !errors.Is(err, redis.ErrClosed)
	case "UNREPLICATED", "UNBLOCKED", "NOREPLICAS", "READONLY", "LOADING", "BUSY", "MISCONF",
		"MASTERDOWN", "CLUSTERDOWN", "TRYAGAIN", "MOVED", "ASK":
		return true
	}
	return redis.HasErrorPrefix(err, "max number of clients")
}

// isRefusal is whether the error shows that its command changed nothing.
func isRefusal(err error) bool {
	code := errorCode(err)
	return code != "" && code != "UNREPLICATED" && code != "UNBLOCKED"
}

// after is the reason to give up, with the last failure if there was one.
func after(cause, failure error) error {
	if failure == nil {
		return cause
	}
	return fmt.Errorf("%w, after %w", cause, failure)
}
