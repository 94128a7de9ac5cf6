"""For mypy alone: the blocking API keeps the signatures of the asyncio one that it wraps."""

from typing import assert_type

import seckill


def signatures(shop: seckill.Seckill) -> None:
    sale = shop.sale("s")
    with shop.lock("l") as lease:
        assert_type(sale.buy(2, buyer="ann", lock=lease), seckill.Purchase)
    assert_type(shop.stock("a", "b"), list[seckill.Stock | None])
    assert_type(shop.counter("c").within(1).take(), seckill.Take)
    shop.lock("l", tll=1)  # type: ignore[call-arg]
    sale.buy(buyer=7)  # type: ignore[arg-type]
    sale.create(1, limt=1)  # type: ignore[call-arg]
