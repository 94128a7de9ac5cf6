"""Reads sales' streams as one consumer of a group.

The `Reader` gives events to the handler and acknowledges them. Its `Source` finds them: in a sweep through the events
that are pending, and between sweeps as new ones. Every command goes through `Group`, once, so that the reader sees each
error and can report it.
"""

from .reader import Reader, ReaderOptions

__all__ = ["Reader", "ReaderOptions"]
