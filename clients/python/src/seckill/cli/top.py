"""`seckill top`"""

import time
from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from .._results import decode
from .problems import Problem
from .servers import Layout, Servers
from .stops import is_stopped, stops
from .terminal import count, label, out, printable
from .watch import SaleFigures, Watcher

_PARTS = ("sold", "█", "green"), ("held", "▒", "yellow"), ("available", "·", "bright_black")
_STATE_STYLES = {"open": "green", "paused": "yellow", "notstarted": "cyan", "ended": "bright_black", "stopped": "red"}
_HEADINGS = "Sale", "State", "Sold", "Held", "Avail", "Sold/s", "Queue", "Unread"


def top(servers: Servers, keys: Sequence[bytes], most: int, interval: float, once: bool) -> None:
    if not out.is_terminal:
        out.width = 10_000  # A pipe has no width to fit into.
    board = Board(Watcher(most, keys), keys)
    layout = servers.survey()
    layout.require_module()
    view = board.draw(layout)
    if board.watcher.problems and not board.sales:
        raise board.watcher.problems[0]
    if once or not out.is_terminal:
        if board.sales:  # A rate takes two readings.
            time.sleep(interval)
            view = board.draw(servers.survey())
        out.print(view)
        return
    with Live(view, console=out, screen=True, auto_refresh=False) as live:
        while True:
            live.refresh()
            time.sleep(interval)
            try:
                live.update(board.draw(servers.survey()))
            except Problem as problem:
                live.update(Text(printable(str(problem)), "red"))


class Board:
    def __init__(self, watcher: Watcher, named: Sequence[bytes]) -> None:
        self.watcher = watcher
        self.sales: dict[bytes, SaleFigures] = {}
        self._named = named

    def draw(self, layout: Layout) -> RenderableType:
        earlier, self.sales = self.sales, {sale.key: sale for sale in self.watcher.refresh(layout)}
        table = self._table([_cells(sale, earlier.get(key), layout) for key, sale in self.sales.items()])
        warnings = (Text(printable(warning), "bold red") for warning in self._warnings(layout))
        return Group(self._heading(layout), *warnings, Text(), table)

    def _table(self, rows: list[list[str]]) -> Table:
        """The bar gives way first on a narrow terminal, and then the keys wrap."""
        gap = 2 if out.width >= 100 else 1
        used = sum(max(map(cell_len, column)) + gap for column in zip(_HEADINGS, *rows, strict=True))
        bar_width = min(max(out.width - used, 5), 20)
        table = Table(
            Column(_HEADINGS[0], overflow="fold"),
            Column(_HEADINGS[1], no_wrap=True),
            Column("Stock", no_wrap=True),
            *(Column(name, justify="right", no_wrap=True) for name in _HEADINGS[2:]),
            box=None,
            padding=(0, gap, 0, 0),
            pad_edge=False,
        )
        for sale, (key, state, *numbers) in zip(self.sales.values(), rows, strict=True):
            table.add_row(Text(key), Text(state, _STATE_STYLES.get(state, "")), bar(sale, bar_width), *numbers)
        return table

    def _heading(self, layout: Layout) -> Text:
        heading = Text(f"{count(len(self.sales), 'sale')} on {count(len(layout.members), 'server')}", "bold")
        if self.watcher.left_out:
            heading.append(f", and {self.watcher.left_out:,} more beyond --max-sales")
        legend = [Text.assemble("   ", (block, style), f" {name}") for name, block, style in _PARTS]
        return Text.assemble(heading, *legend)

    def _warnings(self, layout: Layout) -> list[str]:
        warnings = [str(problem) for problem in self.watcher.problems]
        for member in layout.members:
            try:
                member.require_module()
            except Problem as problem:
                warnings.append(str(problem))
            warnings += [f"{member.node.name} {stop.what}" for stop in stops(member)]
        return warnings + [f"{label(decode(key))} is not a sale" for key in self._named if key not in self.sales]


def _cells(sale: SaleFigures, earlier: SaleFigures | None, layout: Layout) -> list[str]:
    owner = layout.owner(sale.key)
    return [
        label(decode(sale.key)),
        "stopped" if sale.state == "open" and owner and is_stopped(owner) else sale.state,
        *(f"{sale.numbers[name]:,}" for name, _, _ in _PARTS),
        _rate(sale, earlier),
        f"{sale.numbers['queue']:,}",
        f"{sale.unread + sale.numbers['backlog']:,}" if sale.stream else "-",
    ]


def bar(sale: SaleFigures, width: int) -> Text:
    """Each part that has units gets a cell at least, so a full bar always means sold out."""
    units = [sale.numbers[name] for name, _, _ in _PARTS]
    if not any(units):
        return Text(" " * width)
    cells = [max(1, round(part * width / sum(units))) if part else 0 for part in units]
    cells[cells.index(max(cells))] += width - sum(cells)
    return Text.assemble(*((block * number, style) for number, (_, block, style) in zip(cells, _PARTS, strict=True)))


def _rate(sale: SaleFigures, earlier: SaleFigures | None) -> str:
    if earlier is None or (elapsed_ms := sale.numbers["now"] - earlier.numbers["now"]) <= 0:
        return "-"
    rate = max(0, sale.numbers["sold"] - earlier.numbers["sold"]) * 1000 / elapsed_ms
    return f"{rate:.1f}" if 0 < rate < 10 else f"{rate:,.0f}"
