"""A lock's block beside asyncio's cancellation and time limits."""

import asyncio
import time

import pytest
import redis.asyncio

from seckill import LockBusyError, LockLostError
from seckill.asyncio import Seckill


def run(socket, test):
    async def main():
        async with redis.asyncio.Redis(unix_socket_path=socket) as client, Seckill(client, deadline=60) as shop:
            await test(shop)

    asyncio.run(main())


def test_a_loss_cancels_the_block_and_not_the_task(socket, client):
    async def work(shop):
        async with shop.lock("l", ttl=3):
            client.delete("l")
            await asyncio.Event().wait()

    async def test(shop):
        with pytest.raises(LockLostError):
            await work(shop)
        assert asyncio.current_task().cancelling() == 0
        assert await shop.lock_info("l") is None

    run(socket, test)


def test_a_blocked_loop_cannot_hide_the_end_of_a_lease(socket):
    async def work(shop):
        async with shop.lock("l", ttl=2) as lease:
            time.sleep(2)  # noqa: ASYNC251
            assert lease.lost

    async def test(shop):
        with pytest.raises(LockLostError):
            await work(shop)

    run(socket, test)


def test_the_callers_time_limits_pass_through(socket):
    async def test(shop):
        with pytest.raises(TimeoutError):
            async with shop.lock("l"), asyncio.timeout(0):
                await asyncio.Event().wait()
        async with shop.lock("l", wait=0):
            with pytest.raises(TimeoutError):
                async with asyncio.timeout(0.1), shop.lock("l"):
                    pytest.fail("the lock was granted twice")
            with pytest.raises(LockBusyError):
                async with shop.lock("l", wait=0.1):
                    pytest.fail("the lock was granted twice")

    run(socket, test)


def test_an_entry_keeps_the_lock_after_the_outer_block(socket):
    async def test(shop):
        async with shop.lock("l") as lease:
            entry = lease.reenter()
            await entry.__aenter__()
        assert (await shop.lock_info("l")).fence == lease.fence
        await entry.__aexit__(None, None, None)
        assert await shop.lock_info("l") is None
        with pytest.raises(LockLostError, match="released"):
            await lease.reenter().__aenter__()

    run(socket, test)


def test_callers_who_buy_in_step_share_each_batch(socket, client):
    async def test(shop):
        async def caller():
            for _ in range(10):
                assert await shop.sale("s").buy()

        await shop.sale("s").create(2000)
        await asyncio.gather(*(caller() for _ in range(200)))

    run(socket, test)
    assert client.info("commandstats")["cmdstat_seckill.batch"]["calls"] == 10


def test_a_cancellation_is_never_swallowed(socket):
    async def test(shop):
        async def ask_for_ever():
            while True:
                await shop.lock_info("l")

        await shop.lock_info("l")
        for turns in range(30):
            task = asyncio.create_task(ask_for_ever())
            for _ in range(turns):
                await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task], timeout=30)
            assert task.cancelled()

    run(socket, test)
