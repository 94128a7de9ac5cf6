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
    if has_lost_orders(member):
        found.append(_lost_writes(member))
    if evicted := member.number("seckill_evicted_sales"):
        found.append(
            Stop(
                f"has evicted {count(evicted, 'sale')}, and refuses purchases under the same keys",
                "The units of an evicted sale would sell again.",
                "Create each sale again, run `seckill import KEY FILE` on it, and then `seckill recover`.",
            )
        )
    if wait := member.number("seckill_locks_wait_ms"):
        found.append(
            Stop(
                f"may have lost locks, and refuses some for {wait / 1000:,.0f} s more",
                "A lock that is still held could get a second holder.",
                "Wait, or stop the holders and run `seckill recover`.",
            )
        )
    # A primary that has lost writes keeps its replicas away itself.
    if (missing := member.number("seckill_replicas_missing")) and not has_lost_orders(member):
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
        in_cluster = member.number("cluster_enabled")
        promote = "CLUSTER FAILOVER FORCE" if in_cluster else "REPLICAOF NO ONE (Sentinel does that by itself)"
        return Stop(
            "has lost writes",
            "Units of the lost orders would sell again, and its replicas would drop what they still have.",
            f"If it had a replica, promote that one with {promote}. "
            "Without one, run `seckill import KEY FILE` on each sale, and then `seckill recover`.",
        )
    return Stop(
        "is a replica that has lost writes",
        "If it is promoted, it refuses purchases.",
        "Let it catch up with its primary. If it could not apply a write, restart it without its RDB and AOF.",
    )


def has_lost_orders(member: Member) -> bool:
    """Lost locks set seckill_lost_writes too, but they do not stop the selling."""
    only_locks = member.number("seckill_locks_wait_ms") and member.number("seckill_selling")
    return bool(member.number("seckill_lost_writes")) and not only_locks


def is_stopped(member: Member) -> bool:
    return member.is_primary and not member.number("seckill_selling", 1)
