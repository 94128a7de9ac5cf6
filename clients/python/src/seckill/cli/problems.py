"""Failures that the user can act on, and how they are worded."""

import redis


class Problem(Exception):
    """Ends the command with this one line."""


def at_line(line: int, cause: object) -> Problem:
    return Problem(f"line {line}: {cause}")


def explain(error: Exception) -> str:
    """Words a failure of redis-py or the library as the rest of a sentence about a server."""
    text = str(error)
    if isinstance(error, redis.AuthenticationError):
        return "refuses the password, or needs one: give it as redis://user:password@host"
    if isinstance(error, redis.exceptions.NoPermissionError):
        return f"refuses this user: {text}"
    if isinstance(error, redis.BusyLoadingError):
        return "is still loading its data"
    if isinstance(error, redis.TimeoutError):
        return "does not answer in time"
    if isinstance(error, redis.ConnectionError):
        return f"cannot be reached: {text}"
    if isinstance(error, redis.exceptions.InvalidResponse):
        return "does not answer as a Redis server"
    if isinstance(error, redis.exceptions.AskError):
        return "is handing this key to another node: run the command again"
    if "unknown command 'seckill." in text.lower():
        return "does not have the seckill module, or has one that is too old"
    return f"answers: {text}"
