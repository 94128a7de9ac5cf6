package seckill

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// trim removes the entries before the oldest that some group has not acknowledged.
func trim(ctx context.Context, rdb redis.UniversalClient, stream, group string) error {
	needed, err := neededEntries(ctx, rdb, stream, []string{group})
	// Each call removes a bounded number, so that the server does not stall.
	for removed := len(needed) > 0; removed && err == nil; {
		cmd := rdb.XTrimMinIDApprox(ctx, stream, slices.MinFunc(needed, compareEntryIDs), 0)
		removed, err = cmd.Val() > 0, cmd.Err()
	}
	return err
}

// neededEntries gives each group's position and oldest pending entry. It reads them in one transaction, which shows
// a single moment, and which every kind of client sends to the primary. The list of groups is a guess.
func neededEntries(ctx context.Context, rdb redis.UniversalClient, stream string, groups []string) ([]string, error) {
	tx, info := rdb.TxPipeline(), redis.NewCmd(ctx, "XINFO", "GROUPS", stream)
	info.SetFirstKeyPos(2)
	_ = tx.Process(ctx, info)
	var summaries []*redis.Cmd
	for _, group := range groups {
		summaries = append(summaries, tx.Do(ctx, "XPENDING", stream, group))
	}
	if err := execute(ctx, tx, "NOGROUP"); err != nil {
		return nil, err
	}
	var found, needed []string
	for _, group := range list(info.Val()) {
		f := fields(group)
		found, needed = append(found, text(f["name"])), append(needed, text(f["last-delivered-id"]))
	}
	if !slices.Equal(found, groups) {
		return neededEntries(ctx, rdb, stream, found)
	}
	for _, summary := range summaries {
		if oldest := text(tuple(summary.Val())[1]); oldest != "" {
			needed = append(needed, oldest)
		}
	}
	return needed, nil
}

func compareEntryIDs(a, b string) int {
	// Each part is a number with no leading zeros.
	return slices.CompareFunc(strings.Split(a, "-"), strings.Split(b, "-"), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
}
