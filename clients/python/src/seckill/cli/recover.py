"""`seckill recover`"""

import click

from .problems import Problem
from .servers import Layout, Member, Servers
from .stops import is_stopped, stops
from .terminal import count, say


def recover(servers: Servers, confirmed: bool) -> bool:
    """Tells whether every primary sells afterwards."""
    layout = servers.survey()
    layout.require_module()
    for member in layout.members:
        _describe(member)
    stopped = _stopped_primaries(layout)
    if stopped:
        if not confirmed and not _agrees(stopped):
            say("Nothing was sent.")
            return False
        # The question may have stood open through a failover or another crash.
        if _identities(_stopped_primaries(servers.survey())) != _identities(stopped):
            raise Problem("the servers have changed meanwhile, so nothing was sent: run the command again")
        for member in stopped:
            member.node.call("SECKILL.RECOVER")
            say(f"{member.node.name} has recovered.", "green")
        layout = servers.survey()
    sells = all(member.has_module and not is_stopped(member) for member in layout.primaries)
    if not sells:
        say("Some primaries cannot sell, and SECKILL.RECOVER does not change that. Run `seckill doctor`.")
    elif not stopped:
        say("No primary is stopped.")
    return sells


def _stopped_primaries(layout: Layout) -> list[Member]:
    """A replica is left alone, because catching up is what makes its data right."""
    return [member for member in layout.members if member.is_primary and stops(member)]


def _identities(members: list[Member]) -> list[str]:
    return [member.info["run_id"] for member in members]


def _describe(member: Member) -> None:
    if member.problem:
        say(str(member.problem), "yellow")
    for stop in stops(member):
        say(f"{member.node.name} {stop.what}.", "bold")
        say(f"  Risk: {stop.risk}")
        say(f"  Fix:  {stop.remedy}")


def _agrees(stopped: list[Member]) -> bool:
    question = (
        f"Is the data right, and has no replica been promoted? Send SECKILL.RECOVER to {count(len(stopped), 'server')}"
    )
    try:
        return click.confirm(question)
    except click.Abort:
        say()
        return False
