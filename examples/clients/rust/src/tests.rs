//! Checks the example's lock on the server at `PORT`.

use std::future::pending;

use redis::AsyncCommands;
use redis::aio::MultiplexedConnection;
use tokio::task::{JoinSet, LocalSet};

use super::*;

async fn connect() -> MultiplexedConnection {
    let client = Client::open(format!("redis://127.0.0.1:{}", std::env::var("PORT").unwrap())).unwrap();
    let config = AsyncConnectionConfig::new()
        .set_connection_timeout(None)
        .set_response_timeout(Some(RESPONSE_TIMEOUT));
    client.get_multiplexed_async_connection_with_config(&config).await.unwrap()
}

async fn wait_until_taken(redis: &mut MultiplexedConnection, key: &str, is_taken: bool) {
    let poll = async {
        while redis.exists::<_, bool>(key).await.unwrap() != is_taken {
            sleep(Duration::from_millis(5)).await;
        }
    };
    timeout(Duration::from_millis(LEASE_MS / 2), poll).await.unwrap();
}

#[tokio::test]
async fn a_crowd_takes_turns() {
    let (shared, tasks, mut crowd) = (connect().await, LocalSet::new(), JoinSet::new());
    for _ in 0..200 {
        crowd.spawn_local_on(with_lock(shared.clone(), connect().await, "crowded", async |_| ()), &tasks);
    }
    tasks.run_until(crowd.join_all()).await.into_iter().for_each(Result::unwrap);
}

#[tokio::test]
async fn a_dropped_future_leaves_nothing_held() {
    let mut shared = connect().await;
    tokio::select! {
        end = with_lock(shared.clone(), connect().await, "dropped", async |_| pending().await) => panic!("{end:?}"),
        () = wait_until_taken(&mut shared, "dropped", true) => {}
    }
    wait_until_taken(&mut shared, "dropped", false).await;
}

#[tokio::test]
async fn a_failed_renewal_ends_the_work() {
    let mut operator = connect().await;
    let work = async |_| {
        operator.del::<_, ()>("lost").await.unwrap();
        pending().await
    };
    let failure = with_lock(connect().await, connect().await, "lost", work).await.unwrap_err();
    assert_eq!(failure.to_string(), "lost was lost");
}
