"""Why a server refuses purchases or locks."""

from dataclasses import dataclass

from .servers import Member
from .terminal import count


@dataclass(frozen=True)
class Stop:
    what: str
    risk: str
    """What goes wrong if it is ended too early."""
    remedy: str


def stops(member: Member) -> list[Stop]:
    found = []
    wait = member.number("seckill_locks_wait_ms")
    # Lost locks set seckill_lost_writes too, but they do not stop the selling.
    if member.number("seckill_lost_writes") and not (wait and member.number("seckill_selling")):
        found.append(_lost_writes(member))
    if evicted := member.number("seckill_evicted_sales"):
        found.append(
            Stop(
                f"has evicted {count(evicted, 'sale')}, and refuses purchases under the same keys",
                "The units of an evicted sale would sell again.",
                "Create each sale again, run `seckill import KEY FILE` on it, and then `seckill recover`.",
            )
        )
    if wait:
        found.append(
            Stop(
                f"may have lost locks, and refuses some for {wait / 1000:,.0f} s more",
                "A lock that is still held could get a second holder.",
                "Wait, or stop the holders and run `seckill recover`.",
            )
        )
    if missing := member.number("seckill_replicas_missing"):
        found.append(
            Stop(
                f"is waiting for {count(missing, 'missing replica')}",
                "If one has been promoted, both servers would sell the same units.",
                "Start the replica, or wait for seckill.replica-grace. If it is gone for good, run `seckill recover`.",
            )
        )
    return found


def _lost_writes(member: Member) -> Stop:
    if member.is_primary:
        return Stop(
            "has lost writes",
            "Units of the lost orders would sell again, and its replicas would drop what they still have.",
            "Promote a replica that has the writes. "
            "Without one, run `seckill import KEY FILE` on each sale, and then `seckill recover`.",
        )
    return Stop(
        "is a replica that has lost writes",
        "If it is promoted, it refuses purchases.",
        "Let it catch up with its primary. If it could not apply a write, restart it without its RDB and AOF.",
    )


def is_stopped(member: Member) -> bool:
    return member.is_primary and not member.number("seckill_selling", 1)
