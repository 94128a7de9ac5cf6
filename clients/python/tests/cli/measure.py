"""Usage: measure.py ORDERS. Prints the time and the memory of import, export and diff, for `make bench-cli`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import COMMAND, Server, Site


def measure(server: Server, title: str, *arguments: str | Path) -> None:
    server.call("SLOWLOG RESET")
    started = time.monotonic()
    process = subprocess.Popen([COMMAND, "--url", server.url, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - started
    if status:
        sys.exit(f"{title} failed")
    slowest = max((entry["duration"] for entry in server.client.slowlog_get(10_000)), default=0) / 1000
    print(
        f"{title:13} {seconds:5.1f} s, {usage.ru_utime + usage.ru_stime:5.1f} s of CPU, {usage.ru_maxrss // 1024} MiB,"
        f" slowest server command {slowest:.1f} ms, load {os.getloadavg()[0]:.1f}",
        flush=True,
    )


def main(orders: int) -> None:
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder)) as site:
        server = site.server("slowlog-log-slower-than 200", "slowlog-max-len 10000")
        server.call("SECKILL.CREATE sale", 2 * orders)
        file = site.folder / "orders.csv"
        with file.open("w") as rows:
            rows.write("order,state,buyer,quantity,deadline\n")
            for number in range(orders):
                state, deadline = ("sold", "") if number % 10 else ("held", "2099-01-01 08:00:00+08")
                rows.write(f"order-{number * 2654435761 % 2**32:010},{state},buyer-{number},1,{deadline}\n")
        measure(server, "import", "import", "sale", file)
        measure(server, "import again", "import", "sale", file)
        measure(server, "export", "export", "sale")
        measure(server, "export --json", "export", "sale", "--json")
        measure(server, "diff", "diff", "sale", file)


if __name__ == "__main__":
    main(int(sys.argv[1]))
