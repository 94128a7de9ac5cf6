"""The `seckill` command, which docs/operations.md describes.

`commands` reads the arguments and calls one module for each subcommand. Those reach the servers through `servers`,
read files through `files`, and print through `terminal`. Whatever ends a run early is a `Problem`: one line, status 2.
"""

import sys


def main() -> None:
    try:
        from .commands import run
    except ModuleNotFoundError as missing:
        # Installing the package alone also installs this entry point.
        sys.exit(f"seckill: {missing.name} is missing: install the package with its extra, as seckill[cli]")
    run()
