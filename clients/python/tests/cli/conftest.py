from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import Server, Site


@pytest.fixture
def site(tmp_path: Path) -> Iterator[Site]:
    with Site(tmp_path) as site:
        yield site


@pytest.fixture
def server(site: Site) -> Server:
    return site.server()
