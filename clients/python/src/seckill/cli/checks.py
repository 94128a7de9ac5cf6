"""What `seckill doctor` looks for in the servers' INFO and settings. Nothing here talks to a server."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from .node import Node, parts
from .servers import Layout, Member, replica_links
from .stops import has_lost_orders, is_stopped, stops
from .terminal import count, shell_word

Settings = dict[str, str]

# A promoted replica must behave as its primary did.
SHARED_SETTINGS = "appendfsync", "maxmemory", "seckill.*"
SETTINGS = *SHARED_SETTINGS, "min-replicas-to-write"

_FIRST_SAFE_VERSION = 300
_MOST_REPLICA_LAG_SECONDS = 5
_MOST_MEMORY = 0.9


@dataclass(frozen=True)
class Finding:
    what: str
    risk: str
    fix: str


def check(layout: Layout, settings: dict[Node, Settings]) -> Iterator[Finding]:
    for member in layout.members:
        if member.problem:
            risk = "Its sales cannot be bought." if member.slots else "It cannot take over from a primary that fails."
            yield Finding(str(member.problem), risk, f"Start it, and try: {member.node.redis_cli('PING')}")
            continue
        yield from _module(member)
        yield from _storage(member)
        yield from _replication(member, layout)
        if member.node in settings:
            yield from _settings(member, settings[member.node])
    yield from _versions(layout)
    yield from _differences(settings)
    yield from _quorum(layout)


def _set(node: Node, name: str, value: str) -> str:
    return f"{node.redis_cli('CONFIG', 'SET', name, value)} && {node.redis_cli('CONFIG', 'REWRITE')}"


def _module(member: Member) -> Iterator[Finding]:
    name = member.node.name
    if not member.has_module:
        yield Finding(
            f"{name} does not have the seckill module",
            "It can neither serve nor copy a sale or a lock.",
            "Add `loadmodule /path/to/libseckill.so` to its redis.conf, and restart it.",
        )
    for stop in stops(member):
        yield Finding(f"{name} {stop.what}", stop.risk, stop.remedy)
    if is_stopped(member) and not stops(member):
        yield Finding(
            f"{name} has fewer replicas online than seckill.wait-replicas asks for",
            "It refuses purchases and locks.",
            _set(member.node, "seckill.wait-replicas", "auto"),
        )
    if member.info.get("seckill_state_file") == "unwritable":
        yield Finding(
            f"{name} cannot write the module's state file",
            "After a crash it cannot tell that it has lost writes, and sells the same units again.",
            f"Let the server write to the folder that this names, and restart it: "
            f"{member.node.redis_cli('CONFIG', 'GET', 'dir')}",
        )
    if unapplied := member.number("seckill_unapplied_replicated_writes"):
        yield Finding(
            f"{name} could not apply {count(unapplied, 'replicated write')}",
            "Its data differs from its primary's.",
            "Upgrade its module if that is older, and restart it without its RDB and AOF, for a full copy.",
        )
    if panics := member.number("seckill_contained_panics"):
        yield Finding(
            f"{name} has caught {count(panics, 'bug')} in the module",
            "A command was cut short, so a sale may be wrong.",
            "Report what its log says, and run `seckill diff KEY FILE` on each sale.",
        )


def _storage(member: Member) -> Iterator[Finding]:
    node = member.node
    if not member.number("aof_enabled"):
        yield Finding(
            f"{node.name} has no append-only file (AOF)",
            "A crash loses the orders since the last snapshot, and selling stops until they are restored.",
            _set(node, "appendonly", "yes"),
        )
    if "err" in (member.info.get("aof_last_write_status"), member.info.get("rdb_last_bgsave_status")):
        yield Finding(
            f"{node.name} failed to write its data to disk",
            "Redis refuses payments with MISCONF, while holds go on expiring.",
            f"Free the disk or correct the folder's rights, and run: {node.redis_cli('BGSAVE')}",
        )
    if (policy := member.info["maxmemory_policy"]) != "noeviction":
        yield Finding(
            f"{node.name} has maxmemory-policy {policy}",
            "At maxmemory it can evict a sale, a lock, a counter or a stream with its unread events.",
            _set(node, "maxmemory-policy", "noeviction"),
        )
    most, used = member.number("maxmemory"), member.number("used_memory")
    if most and used > most * _MOST_MEMORY:
        yield Finding(
            f"{node.name} uses {used / most:.0%} of maxmemory",
            "At the limit it refuses purchases with OOM.",
            f"If the machine has the memory: {_set(node, 'maxmemory', str(2 * used))}",
        )


def _replication(member: Member, layout: Layout) -> Iterator[Finding]:
    node = member.node
    has_replica = member.number("seckill_replicas_missing") or any(it.primary is node for it in layout.members)
    if member.slots and not has_replica:
        host, port = shell_word(node.options.get("host", "HOST")), node.options.get("port", "PORT")
        in_cluster = f"redis-cli --cluster add-node NEW_HOST:NEW_PORT {host}:{port} --cluster-slave"
        alone = f"redis-cli -h NEW_HOST REPLICAOF {host} {port}"
        command = in_cluster if member.number("cluster_enabled") else alone
        yield Finding(
            f"{node.name} has no replica",
            "If its machine fails, selling stops and its orders may be lost.",
            f"Start another server with the module, and run: {command}",
        )
    is_kept_away = any(it.node is member.primary and has_lost_orders(it) for it in layout.members)
    if not member.is_primary and member.info.get("master_link_status") != "up" and not is_kept_away:
        yield Finding(
            f"{node.name} is not following its primary",
            "If it is promoted, the orders that it lacks sell again.",
            f"Let a first copy finish, or find the cause in its log and in: {node.redis_cli('INFO', 'replication')}",
        )
    for link in replica_links(member):
        if link["state"] == "online" and int(link["lag"]) > _MOST_REPLICA_LAG_SECONDS:
            yield Finding(
                f"{link['ip']}:{link['port']} has acknowledged nothing to {node.name} for {link['lag']} s",
                "If it is promoted, the orders that it lacks sell again.",
                f"Check its load and its network, and watch: {node.redis_cli('INFO', 'replication')}",
            )


def _settings(member: Member, settings: Settings) -> Iterator[Finding]:
    node = member.node
    wait = settings.get("seckill.wait-replicas", "auto")
    if wait != "auto" and _version(member) >= _FIRST_SAFE_VERSION and not is_stopped(member):
        replicas = len(replica_links(member))
        if int(wait) == 0 or int(wait) < replicas:
            risk = "A failover can undo purchases that were answered, and their units then sell again."
        else:
            risk = "Selling stops after a failover, until enough replicas are back."
        yield Finding(
            f"{node.name} has seckill.wait-replicas {wait}", risk, _set(node, "seckill.wait-replicas", "auto")
        )
    if settings.get("seckill.after-loss") == "continue":
        yield Finding(
            f"{node.name} has seckill.after-loss continue",
            "After it has lost writes, it sells the same units again.",
            _set(node, "seckill.after-loss", "stop"),
        )
    if int(settings.get("min-replicas-to-write", 0)):
        yield Finding(
            f"{node.name} has min-replicas-to-write set",
            "While a replica is down, Redis refuses payments and holds go on expiring.",
            _set(node, "min-replicas-to-write", "0"),
        )


def _version(member: Member) -> int:
    return int(parts(member.info["module:seckill"])["ver"]) if member.has_module else 0


def version_name(member: Member) -> str:
    number = _version(member)
    return f"{number // 10000}.{number // 100 % 100}.{number % 100}" if number else "none"


def _versions(layout: Layout) -> Iterator[Finding]:
    members = [member for member in layout.members if member.has_module]
    newest = max(members, key=_version)
    for member in members:
        if _version(member) < _version(newest):
            risk = f"It cannot copy data from {newest.node.name}, which has {version_name(newest)}."
        elif _version(member) < _FIRST_SAFE_VERSION:
            risk = "Before 0.3.0, a crash or a failover can sell a unit twice."
        else:
            continue
        fix = "Upgrade it by the steps in CHANGELOG.md."
        yield Finding(f"{member.node.name} has seckill {version_name(member)}", risk, fix)


def _differences(settings: dict[Node, Settings]) -> Iterator[Finding]:
    """The usual value wins, and of two a primary's, since primaries come first."""
    names = {name for some in settings.values() for name in some if name in SHARED_SETTINGS or "seckill." in name}
    # These have one right value, and a finding of their own.
    for name in sorted(names - {"seckill.wait-replicas", "seckill.after-loss"}):
        values = {node: some[name] for node, some in settings.items() if name in some}
        usual = Counter(values.values()).most_common(1)[0][0]
        model = next(node for node, value in values.items() if value == usual)
        for node, value in values.items():
            if value != usual:
                yield Finding(
                    f"{node.name} has {name} {value}, but {model.name} has {usual}",
                    "Sales behave differently depending on which server is their primary.",
                    _set(node, name, usual),
                )


def _quorum(layout: Layout) -> Iterator[Finding]:
    if layout.sentinel:
        sentinels = int(layout.service["num-other-sentinels"]) + 1
        majority = sentinels // 2 + 1
        if (quorum := int(layout.service["quorum"])) < majority:
            command = layout.sentinel.redis_cli("SENTINEL", "SET", layout.service["name"], "quorum", str(majority))
            yield Finding(
                f"{layout.sentinel.name} has a quorum of {quorum} among {sentinels} Sentinels",
                "A minority can replace a primary that goes on selling, and units then sell twice.",
                f"On each Sentinel: {command}",
            )
