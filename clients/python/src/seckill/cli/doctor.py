"""`seckill doctor`"""

from collections.abc import Iterator

from rich.table import Table

from .._results import as_map, decode
from . import checks
from .checks import Finding, Settings
from .node import Node, NodeProblem, as_text_map
from .servers import Layout, Member, Servers
from .streams import Unread
from .terminal import count, encode, label, out, printable, progress, say
from .watch import SaleFigures, add_readers, read_sales, sale_pages

_MOST_UNREAD = 10_000
_LISTED_OF_A_KIND = 20


def doctor(servers: Servers, behind_seconds: float) -> bool:
    """Tells whether it found nothing."""
    layout = servers.survey()
    layout.require_module()
    settings: dict[Node, Settings] = {}
    later = []
    with progress("Checking", len(layout.members)) as advance:
        for member in layout.members:
            if member.info:
                later += _read_settings(member, settings) + _check_data(member, behind_seconds)
            advance(1)
    findings = [*checks.check(layout, settings), *later]

    out.print(_overview(layout))
    for finding in findings:
        say()
        say(f"{finding.what.rstrip('.')}.", "bold red")
        say(f"  Risk: {finding.risk}")
        say(f"  Fix:  {finding.fix}")
    say()
    say(f"{count(len(findings), 'finding')} on {count(len(layout.members), 'server')}.", None if findings else "green")
    return not findings


def _overview(layout: Layout) -> Table:
    table = Table("Server", "Role", "Version", "seckill", box=None, pad_edge=False)
    for member in layout.members:
        role = f"replica of {member.primary.name}" if member.primary else "primary"
        version = member.info.get("valkey_version") or member.info.get("redis_version", "?")
        cells = member.node.name, role, version, checks.version_name(member) if member.info else "?"
        table.add_row(*map(printable, cells))
    return table


def _unchecked(problem: NodeProblem, subject: str) -> Finding:
    return Finding(str(problem), f"Its {subject} are not checked.", "Run `seckill doctor` as a user who may read them.")


def _read_settings(member: Member, settings: dict[Node, Settings]) -> list[Finding]:
    try:
        settings[member.node] = as_text_map(member.node.call("CONFIG", "GET", *checks.SETTINGS))
    except NodeProblem as problem:
        return [_unchecked(problem, "settings")]
    return []


def _check_data(member: Member, behind_seconds: float) -> list[Finding]:
    if not member.slots or not member.has_module:
        return []
    node = member.node
    try:
        if member.number("cluster_enabled") and b"cluster_state:ok" not in node.call("CLUSTER", "INFO"):
            fix = f"Bring back the primary that this shows as failed: {node.redis_cli('CLUSTER', 'NODES')}"
            return [Finding(f"{node.name} says that the cluster is down", "It refuses every purchase.", fix)]
        findings = list(_check_streams(node, behind_seconds))
    except NodeProblem as problem:
        return [_unchecked(problem, "streams")]
    if (more := len(findings) - _LISTED_OF_A_KIND) > 0:
        summary = f"{node.name} has {more:,} more findings on streams"
        findings[_LISTED_OF_A_KIND:] = [Finding(summary, "Their orders do not reach you.", "Fix those above first.")]
    return findings


def _check_streams(node: Node, behind_seconds: float) -> Iterator[Finding]:
    checked = set()
    for _, keys in sale_pages(node):
        sales = read_sales(node, keys)
        add_readers(node, sales)
        for sale in sales:
            if sale.stream and sale.numbers["backlog"]:
                yield _backlog(node, sale, decode(sale.stream))
            if sale.stream and sale.stream not in checked:
                checked.add(sale.stream)
                for reader in sale.readers:
                    yield from _check_reader(node, decode(sale.stream), reader, behind_seconds)


def _backlog(node: Node, sale: SaleFigures, stream: str) -> Finding:
    key = decode(sale.key)
    return Finding(
        f"{label(key)} cannot write {count(sale.numbers['backlog'], 'event')} to the stream {label(stream)}",
        "Those orders do not reach your database.",
        node.redis_cli("SECKILL.ALTER", key, "STREAM", stream),
    )


def _check_reader(node: Node, stream: str, reader: Unread, behind_seconds: float) -> Iterator[Finding]:
    is_late = reader.oldest_seconds > behind_seconds or reader.events >= _MOST_UNREAD
    if not reader.events or (reader.consumers and not is_late):
        return
    risk = "Those orders have not reached your database, so they cannot be restored after a loss."
    unread = f"{count(reader.events, 'unread event')}, the oldest from {reader.oldest_seconds:,.0f} s ago"
    if reader.group is None:
        command = node.redis_cli("XGROUP", "CREATE", stream, "GROUP", "0")
        fix = f"Start a worker that reads it. To make its group by hand: {command}"
        yield Finding(f"The stream {label(stream)} has no consumer group, and {unread}", risk, fix)
        return
    consumers = map(as_map, node.call("XINFO", "CONSUMERS", encode(stream), encode(reader.group)))
    group = f"The group {label(reader.group)} of the stream {label(stream)}"
    if any(consumer["idle"] / 1000 <= behind_seconds for consumer in consumers):
        command = node.redis_cli("XPENDING", stream, reader.group, "-", "+", "10")
        fix = f"Add workers, and look for an event that keeps failing: {command}"
        yield Finding(f"{group} is far behind, with {unread}", risk, fix)
    else:
        command = node.redis_cli("XGROUP", "DESTROY", stream, reader.group)
        fix = f"Start its worker. If nothing needs the group any more: {command}"
        yield Finding(f"{group} has no live reader, and {unread}", risk, fix)
