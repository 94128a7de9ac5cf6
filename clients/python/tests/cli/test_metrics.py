"""metrics and the alert rules, with a real Prometheus."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any
from urllib.parse import quote
from urllib.request import ProxyHandler, build_opener

from harness import COMMAND, ROOT, Server, Site, free_port, running, wait_until

RULES = ROOT / "examples/prometheus/seckill-alerts.yml"


def get(address: str) -> str:
    with build_opener(ProxyHandler({})).open(f"http://{address}", timeout=30) as response:
        return str(response.read().decode())


def start_exporter(site: Site, server: Server, *options: str) -> str:
    command = COMMAND, "--url", server.url, "metrics", "--port", "0", *options
    process = site.enter_context(running(*command, stderr=subprocess.PIPE))
    assert process.stderr
    return process.stderr.readline().decode().split("/")[2]


def promtool(*arguments: str | Path, text: str = "") -> str:
    done = subprocess.run(["promtool", *arguments], input=text, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr if done.returncode else ""


def test_the_rules_pass_promtool() -> None:
    assert promtool("check", "rules", RULES) == ""
    assert promtool("test", "rules", Path(__file__).with_name("alerts.yml")) == ""


def test_every_field_of_info_and_every_metric_of_the_rules_is_served(site: Site, server: Server) -> None:
    for key in "abc":
        server.call(f"SECKILL.CREATE {key} 5 STREAM events")
    server.call("SECKILL.DECR a ORDER o")
    exporter = start_exporter(site, server, "--max-sales", "2")
    text = get(f"{exporter}/metrics")
    served = set(re.findall(r"^seckill_\w+", text, re.MULTILINE))
    assert set(re.findall(r"seckill_\w+", RULES.read_text())) <= served
    for field in server.client.info("seckill"):
        status = field.removeprefix("seckill_purchases_")
        assert {
            field.replace("_ms", "_seconds"),
            f"{field}_total",
            f"{field}_ok",
        } & served or f'status="{status}"' in text
    assert (text.count("\nseckill_sale_sold{"), "\nseckill_sales_left_out 1.0" in text) == (2, True)
    assert promtool("check", "metrics", text=text) == ""
    assert "cannot listen" in server.run("metrics", "--port", exporter.partition(":")[2]).problem()


def test_prometheus_scrapes_a_pair_and_raises_alerts(site: Site) -> None:
    primary, replica = site.pair()
    key = b'a"b\\c\n{d}\xff'
    primary.call("SECKILL.CREATE", key, 5, "STREAM", "events")
    primary.call("SECKILL.DECR", key, 2, "ORDER", "o")
    job = {"job_name": "seckill", "static_configs": [{"targets": [start_exporter(site, primary)]}]}
    pace = {"scrape_interval": "2s", "evaluation_interval": "1s"}
    config = site.file(json.dumps({"global": pace, "rule_files": [str(RULES)], "scrape_configs": [job]}))
    address = f"127.0.0.1:{free_port()}"
    flags = f"--config.file={config}", f"--storage.tsdb.path={site.folder}/tsdb", f"--web.listen-address={address}"
    site.enter_context(running("prometheus", *flags, "--log.level=error"))

    def query(expression: str, label: str) -> dict[str, Any]:
        series = json.loads(get(f"{address}/api/v1/query?query={quote(expression)}"))["data"]["result"]
        return {it["metric"][label]: it["value"][1] for it in series}

    wait_until(lambda: query("seckill_sale_sold", "sale"))
    assert query("seckill_sale_sold", "sale") == {r'a"b\\c\x0a{d}\xff': "2"}
    assert list(query("seckill_sale_unread_events", "sale").values()) == ["1"]
    assert query('seckill_purchases_total{status="ok"}', "node") == {primary.name: "1", replica.name: "0"}
    assert query("ALERTS", "alertname") == {}
    replica.kill()
    wait_until(lambda: "SeckillNotSelling" in query("ALERTS", "alertname"))
    primary.kill()
    wait_until(lambda: "SeckillMetricsMissing" in query("ALERTS", "alertname"))
    assert query("up", "job") == {"seckill": "1"}
