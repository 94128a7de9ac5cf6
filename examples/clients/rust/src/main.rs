//! Buys a unit and works under a lock, with redis-rs on Tokio. Usage: example HOST PORT [cluster]

#[cfg(test)]
mod tests;

use std::error::Error;
use std::time::Duration;

use redis::aio::ConnectionLike;
use redis::cluster::ClusterClient;
use redis::{AsyncConnectionConfig, Client, RedisResult, cmd};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use uuid::Uuid;

type Outcome<T> = Result<T, Box<dyn Error>>;

const LEASE_MS: u64 = 30_000;
const WAIT_MS: u64 = 15_000;
/// The default for a single server, half a second, would cut the wait short.
const RESPONSE_TIMEOUT: Duration = Duration::from_millis(WAIT_MS + 5_000);

/// Gives the status. The order id makes a resend harmless, so OK is a win even if nothing was taken.
async fn buy(redis: &mut impl ConnectionLike, sale: &str, buyer: &str, order: &str) -> RedisResult<String> {
    let (status, _available, _taken): (String, i64, i64) =
        cmd("SECKILL.DECR").arg((sale, 1, "BUYER", buyer, "ORDER", order)).query_async(redis).await?;
    Ok(status)
}

/// Waits for the lock and runs `work` with its fence, which is dropped if the lock is lost.
/// `own` must not be a clone of `shared`, where BLOCK would hold up every other command.
async fn with_lock<C>(mut shared: C, mut own: C, key: &str, work: impl AsyncFnOnce(i64)) -> Outcome<()>
where
    C: ConnectionLike + Clone + Send + 'static,
{
    let token = Uuid::new_v4().to_string(); // Our own token, so that a resent LOCK does not wait for itself.
    // A task unlocks once `guard` is gone, and so also if this future is dropped while it waits or works.
    let (guard, ended) = oneshot::channel::<()>();
    let (unlock, mut connection) = (cmd("SECKILL.UNLOCK").arg((key, &token)).clone(), shared.clone());
    let unlocker = tokio::spawn(async move {
        let _ = ended.await;
        unlock.query_async::<bool>(&mut connection).await
    });
    let outcome: Outcome<()> = async {
        let mut lock = cmd("SECKILL.LOCK");
        lock.arg((key, LEASE_MS, "TOKEN", &token, "BLOCK", WAIT_MS));
        let grant: Option<(String, i64)> = lock.query_async(&mut own).await?;
        let (_token, fence) = grant.ok_or_else(|| format!("{key} stayed busy"))?;
        tokio::select! {
            () = work(fence) => Ok(()),
            lost = keep_renewing(&mut shared, key, &token) => lost,
        }
    }
    .await;
    drop(guard);
    let was_held = unlocker.await?;
    outcome?;
    if was_held? { Ok(()) } else { Err(format!("{key} was lost").into()) }
}

/// Ends only when a renewal fails, which is before the lease does.
async fn keep_renewing(redis: &mut impl ConnectionLike, key: &str, token: &str) -> Outcome<()> {
    let third = Duration::from_millis(LEASE_MS / 3);
    while timeout(third, cmd("SECKILL.RENEW").arg((key, token, LEASE_MS)).query_async(redis)).await?? {
        sleep(third).await;
    }
    Err(format!("{key} was lost").into())
}

async fn run<C>(connect: impl AsyncFn() -> RedisResult<C>) -> Outcome<()>
where
    C: ConnectionLike + Clone + Send + 'static,
{
    let mut shared = connect().await?;
    println!("purchase: {}", buy(&mut shared, "sale:phone", "buyer-1", "order-1").await?);
    with_lock(shared, connect().await?, "lock:invoice", async |fence| println!("fence: {fence}")).await
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let args: Vec<String> = std::env::args().collect();
    let [_, host, port, mode @ ..] = &args[..] else {
        return Err("usage: example HOST PORT [cluster]".into());
    };
    let url = format!("redis://{host}:{port}");
    if mode == ["cluster"] {
        let client = ClusterClient::builder([url]).response_timeout(RESPONSE_TIMEOUT).build()?;
        run(async || client.get_async_connection().await).await
    } else {
        let client = Client::open(url)?;
        let config = AsyncConnectionConfig::new().set_response_timeout(Some(RESPONSE_TIMEOUT));
        run(async || client.get_multiplexed_async_connection_with_config(&config).await).await
    }
}
