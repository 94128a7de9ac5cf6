"""`seckill metrics`"""

import threading
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Metric, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from .._results import decode
from .problems import Problem
from .servers import Layout, Member, Servers
from .terminal import label, note
from .watch import SaleFigures, Watcher

# The fields of INFO that only rise, besides those of purchases. Any other is served as a gauge.
_COUNTERS = {
    "confirmations_too_late",
    "contained_panics",
    "expired_holds",
    "grants",
    "renewals_of_lost_locks",
    "replies_timed_out",
    "timed_out_waits",
    "unapplied_replicated_writes",
    "unlocks_of_lost_locks",
    "unwaited_writes",
}
_SALE_FIELDS = {
    "stock": "Units that are available, held or sold",
    "available": "Units that can be bought",
    "held": "Units that wait for payment",
    "sold": "Units that are sold",
    "shortfall": "Units promised beyond the total",
    "queue": "Orders in the queue",
    "backlog": "Events that wait for a stream that is out of reach",
}
_STATES = "notstarted", "open", "paused", "ended"


def serve(servers: Servers, host: str, port: int, most: int) -> None:
    layout = servers.survey()
    layout.require_module()
    watcher = Watcher(most)
    watcher.refresh(layout)
    registry = CollectorRegistry()
    registry.register(Exporter(servers, watcher))
    try:
        server, thread = start_http_server(port, host, registry)
    except OSError as error:
        raise Problem(f"cannot listen on {host}:{port}: {error.strerror}") from error
    note(f"Serving http://{host}:{server.server_port}/metrics")
    thread.join()


class Exporter(Collector):
    """Reads the servers when it is scraped."""

    def __init__(self, servers: Servers, watcher: Watcher) -> None:
        self._servers = servers
        self._watcher = watcher
        self._one_at_a_time = threading.Lock()
        self._reported: list[str] = []

    def collect(self) -> Iterator[Metric]:
        with self._one_at_a_time:
            try:
                layout = self._servers.survey()
                sales = self._watcher.refresh(layout)
                problems = [*self._watcher.problems, *(member.problem for member in layout.members if member.problem)]
                is_complete = not self._watcher.problems and all(member.has_module for member in layout.primaries)
                self._report([str(problem) for problem in problems])
            except Problem as problem:
                layout, sales, is_complete = Layout([]), [], False
                self._report([str(problem)])
            left_out = self._watcher.left_out
        yield GaugeMetricFamily("seckill_scrape_complete", "1 if the sales of every primary were read", is_complete)
        yield GaugeMetricFamily("seckill_sales_left_out", "Sales beyond --max-sales", left_out)
        yield from _server_metrics(layout.members)
        yield from _sale_metrics(sales)

    def _report(self, problems: list[str]) -> None:
        for problem in problems:
            if problem not in self._reported:
                note(problem)
        self._reported = problems


def _server_metrics(members: list[Member]) -> list[Metric]:
    up = GaugeMetricFamily("seckill_up", "1 if the server answers and has the module", labels=["node"])
    primary = GaugeMetricFamily("seckill_primary", "1 for a primary, 0 for a replica", labels=["node"])
    purchases = CounterMetricFamily("seckill_purchases", "Purchases, by outcome", labels=["node", "status"])
    state_file = GaugeMetricFamily("seckill_state_file_ok", "0 if the state file is unwritable", labels=["node"])
    fields: dict[str, CounterMetricFamily | GaugeMetricFamily] = {}
    for member in members:
        node = label(member.node.name)
        up.add_metric([node], member.has_module)
        primary.add_metric([node], member.is_primary)
        if "seckill_state_file" in member.info:
            state_file.add_metric([node], member.info["seckill_state_file"] == "ok")
        for name, value in member.info.items():
            if not name.startswith("seckill_") or not value.isdigit():
                continue
            if name.startswith("seckill_purchases_"):
                purchases.add_metric([node, name.removeprefix("seckill_purchases_")], int(value))
                continue
            metric, scale = (name.removesuffix("_ms") + "_seconds", 1000) if name.endswith("_ms") else (name, 1)
            if name not in fields:
                family = CounterMetricFamily if name.removeprefix("seckill_") in _COUNTERS else GaugeMetricFamily
                fields[name] = family(metric, f"{name} in INFO seckill", labels=["node"])
            fields[name].add_metric([node], int(value) / scale)
    return [up, primary, state_file, purchases, *fields.values()]


def _sale_metrics(sales: list[SaleFigures]) -> list[Metric]:
    def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
        return GaugeMetricFamily(f"seckill_sale_{name}", meaning, labels=["sale", *labels])

    fields = {name: gauge(name, meaning) for name, meaning in _SALE_FIELDS.items()}
    state = gauge("state", "1 for the state that the sale is in", "state")
    unread = gauge("unread_events", "Events of the sale's stream that its slowest group has not acknowledged")
    oldest = gauge("oldest_unread_seconds", "The age of the oldest event that a group has not acknowledged")
    for sale in sales:
        key = label(decode(sale.key))
        for name, family in fields.items():
            family.add_metric([key], sale.numbers[name])
        for name in _STATES:
            state.add_metric([key, name], sale.state == name)
        if sale.readers:
            unread.add_metric([key], sale.unread)
            oldest.add_metric([key], max(reader.oldest_seconds for reader in sale.readers))
    return [*fields.values(), state, unread, oldest]
