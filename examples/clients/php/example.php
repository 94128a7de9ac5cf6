<?php

// Buys a unit and works under a lock, with phpredis. Usage: php example.php HOST PORT [cluster]

declare(strict_types=1);

const LEASE_MS = 30_000;
const WAIT_MS = 15_000;

/** Gives the reply, or null for nil. */
function call(Redis|RedisCluster $redis, string $command, string $key, string|int ...$args): mixed
{
    $redis->clearLastError();
    try {
        $reply = $redis instanceof RedisCluster
            ? $redis->rawCommand($key, $command, $key, ...$args)
            : $redis->rawCommand($command, $key, ...$args);
    } catch (RedisException | RedisClusterException $failure) {
        $redis->close(); // After a timeout, the next command would be given this one's reply.
        throw $failure;
    }
    // phpredis gives false for nil and for most errors alike.
    if ($reply === false && $redis->getLastError() !== null) {
        throw new RedisException($redis->getLastError());
    }
    return $reply === false ? null : $reply;
}

/** Gives the status. The order id makes a resend harmless, so OK is a win even if nothing was taken. */
function buy(Redis|RedisCluster $redis, string $sale, string $buyer, string $order): string
{
    return call($redis, 'SECKILL.DECR', $sale, 1, 'BUYER', $buyer, 'ORDER', $order)[0];
}

/**
 * Waits for the lock and runs the work. It is given the fence, and a function to call at least once a lease,
 * which renews the lock or throws.
 *
 * @param callable(int, callable(): void): mixed $work
 */
function withLock(Redis|RedisCluster $redis, string $key, callable $work): void
{
    $token = bin2hex(random_bytes(16)); // Our own token, so that a resent LOCK does not wait for itself.
    $renew = function () use ($redis, $key, $token): void {
        if (call($redis, 'SECKILL.RENEW', $key, $token, LEASE_MS) !== 1) {
            throw new RuntimeException("$key was lost");
        }
    };
    try {
        [, $fence] = call($redis, 'SECKILL.LOCK', $key, LEASE_MS, 'TOKEN', $token, 'BLOCK', WAIT_MS)
            ?? throw new RuntimeException("$key stayed busy");
        $work($fence, $renew);
        $renew(); // Shows that the lock was held to the end.
    } finally {
        call($redis, 'SECKILL.UNLOCK', $key, $token); // Also when LOCK failed, since it may have been granted.
    }
}

function connect(string $host, string $port, string $mode = 'single'): Redis|RedisCluster
{
    $readTimeout = WAIT_MS / 1000 + 5; // A shorter one would cut the wait short.
    if ($mode === 'cluster') {
        return new RedisCluster(null, ["$host:$port"], 5, $readTimeout);
    }
    $redis = new Redis();
    $redis->connect($host, (int) $port, 5, null, 0, $readTimeout);
    return $redis;
}

$redis = connect(...array_slice($argv, 1));
echo 'purchase: ', buy($redis, 'sale:phone', 'buyer-1', 'order-1'), "\n";
withLock($redis, 'lock:invoice', fn (int $fence): int => print("fence: $fence\n"));
