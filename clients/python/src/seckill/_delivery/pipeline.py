"""Turns the requests that leave together into commands, and the replies into each request's outcome."""

from typing import Any

from .failure import Failure
from .request import Command, Request


class Pipeline:
    def __init__(self, requests: list[Request], are_writes: bool) -> None:
        self._are_writes = are_writes
        # Each parcel is one command: a request, or a BATCH of purchases.
        self._parcels: list[list[Request]] = []
        batches: dict[object, list[Request]] = {}
        for request in requests:
            parcel = []
            if request.batch is not None:
                parcel = batches.setdefault((request.key, request.batch, request.asked), [])
            if not parcel:
                self._parcels.append(parcel)
            parcel.append(request)

    def commands(self) -> list[Command]:
        commands: list[Command] = []
        for parcel in self._parcels:
            first = parcel[0]
            if first.asked:
                commands.append(["ASKING"])
            if first.batch is None:
                command = first.rebuild() if first.rebuild else first.command
                commands.append([*command, b"NOWAIT"] if self._are_writes else command)
            else:
                head = b"SECKILL.BATCH", first.key, *first.batch, b"NOWAIT", b"EACH", b"PURCHASES", len(parcel)
                commands.append([*head, *(argument for request in parcel for argument in request.command)])
        return [*commands, ["SECKILL.SYNC"]] if self._are_writes else commands

    def outcomes(self, replies: list[Any]) -> list[tuple[Request, object, bool]]:
        """Gives each request's reply or failure, and whether it was made without being known to be safe."""
        unsafe = replies[-1] if self._are_writes and isinstance(replies[-1], Failure) else None
        outcomes: list[tuple[Request, object, bool]] = []
        rest = iter(replies)
        for parcel in self._parcels:
            if parcel[0].asked:
                next(rest)
            reply = next(rest)
            is_batch = parcel[0].batch is not None and not isinstance(reply, Failure)
            for request, outcome in zip(parcel, reply if is_batch else [reply] * len(parcel), strict=True):
                if isinstance(outcome, Exception):
                    failure = outcome if isinstance(outcome, Failure) else Failure(outcome, sent=True)
                    outcomes.append((request, failure, False))
                else:
                    outcomes.append((request, unsafe or outcome, unsafe is not None))
        return outcomes
