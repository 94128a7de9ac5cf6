//! Buys a unit and works under a lock, with redis-rs on Tokio. Usage: example HOST PORT [cluster]

use std::error::Error;
use std::time::Duration;

use redis::aio::ConnectionLike;
use redis::cluster::ClusterClient;
use redis::{AsyncConnectionConfig, Client, RedisResult, cmd};
use uuid::Uuid;

const LEASE_MS: u64 = 30_000;
const WAIT_MS: u64 = 30_000;
/// The default for a single server, half a second, would cut the wait short.
const RESPONSE_TIMEOUT: Duration = Duration::from_millis(WAIT_MS + 5_000);

/// Gives the status. The order id makes a resend harmless, so OK is a win even if nothing was taken.
async fn buy(redis: &mut impl ConnectionLike, sale: &str, buyer: &str, order: &str) -> RedisResult<String> {
    let (status, _available, _taken): (String, i64, i64) =
        cmd("SECKILL.DECR").arg((sale, 1, "BUYER", buyer, "ORDER", order)).query_async(redis).await?;
    Ok(status)
}

/// Waits for the lock and runs `work` with its fence. `own` must not be a clone of a shared connection,
/// where BLOCK would hold up every other command.
async fn with_lock(
    own: &mut impl ConnectionLike,
    key: &str,
    work: impl AsyncFnOnce(i64),
) -> Result<(), Box<dyn Error>> {
    let token = Uuid::new_v4().to_string(); // Our own token, so that a resent LOCK does not wait for itself.
    let grant: Option<(String, i64)> =
        cmd("SECKILL.LOCK").arg((key, LEASE_MS, "TOKEN", &token, "BLOCK", WAIT_MS)).query_async(own).await?;
    let (_token, fence) = grant.ok_or_else(|| format!("{key} stayed busy"))?;
    work(fence).await;
    Ok(cmd("SECKILL.UNLOCK").arg((key, &token)).exec_async(own).await?)
}

async fn run<C: ConnectionLike>(connect: impl AsyncFn() -> RedisResult<C>) -> Result<(), Box<dyn Error>> {
    let mut shared = connect().await?;
    println!("purchase: {}", buy(&mut shared, "sale:phone", "buyer-1", "order-1").await?);
    with_lock(&mut connect().await?, "lock:invoice", async |fence| println!("fence: {fence}")).await
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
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
