package seckill

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// A command is a name, and then its arguments. The first is a key, or a count of keys.
type command []any

// forKeys starts the form of a command for several keys.
func forKeys(name string, keys []string) command {
	return command{"SECKILL.M" + name, len(keys)}.withAll(keys)
}

func (cmd command) withAll(texts []string) command {
	for _, text := range texts {
		cmd = append(cmd, text)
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

func (cmd command) withFlag(name string, isSet bool) command {
	if isSet {
		return append(cmd, name)
	}
	return cmd
}

// withNames adds an option that lists units, unless there are none.
func (cmd command) withNames(name string, units []string) command {
	if len(units) == 0 {
		return cmd
	}
	return append(cmd, name, len(units)).withAll(units)
}

func (cmd command) keyPosition() int8 {
	if count, _ := cmd[1].(int); count > 0 {
		return 2
	}
	return 1
}

func (cmd command) key() string { return text(cmd[cmd.keyPosition()]) }

func (cmd command) prepare(ctx context.Context) *redis.Cmd {
	prepared := redis.NewCmd(ctx, cmd...)
	prepared.SetFirstKeyPos(cmd.keyPosition())
	return prepared
}
