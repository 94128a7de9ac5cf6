//! `make shop`: runs examples/shop through a whole sale and a failover on loopback, and audits its database.

mod audit;
mod crowd;
mod failover;
mod import;
mod interrupt;
mod postgres;
mod tour;
mod web;
mod worker;

use std::process::Command;

use harness::{SENTINEL_SERVICE, SentinelGroup, Server, project_root};

use crate::crowd::Crowd;
use crate::interrupt::wait_until;
use crate::postgres::Postgres;
use crate::web::Web;
use crate::worker::Worker;

const PHONES: &str = "{shop}:phone";
const CASES: &str = "{shop}:case";
const STREAM: &str = "{shop}:events";
const STOCK: i64 = 1_000;

fn main() {
    interrupt::unwind_on_signals();
    println!("Starting a primary, its replica, a Sentinel, PostgreSQL and the shop on loopback.");
    let settings = Server::builder().set("appendonly yes");
    let mut servers = SentinelGroup::start(&settings);
    let postgres = Postgres::start();
    let web = Web::start(shop_under_sentinel(&servers));
    let crowd = Crowd::new(&web);

    println!("\nOne buyer:");
    tour::walk_through(&web);

    println!("\nThe sale of {STOCK} phones:");
    let hold = |ms: u32| format!("SECKILL.ALTER {PHONES} HOLD {ms}");
    assert_eq!(servers.primary().client().call(hold(10_000)), "OK");
    crowd.hold_and_never_pay();
    assert_eq!(servers.primary().client().call(hold(900_000)), "OK");

    worker::kill_between_commit_and_acknowledgement(servers.primary(), &postgres);
    let mut worker = Worker::start(shop_under_sentinel(&servers), &postgres);
    worker.wait_until_idle(servers.primary());

    crowd.rush(|| failover::cut_off_replica_and_kill_primary(&mut servers));
    let mut redis = servers.primary().client();
    assert!(redis.info_int("seckill", "seckill_purchases_ok") > 0, "the sale was over before the failover");

    crowd.change_minds();
    wait_until("every phone is sold", || {
        crowd.pay_for_served_orders();
        redis.call(format!("SECKILL.INFO {PHONES}")).field("sold").int() >= STOCK
    });
    worker.wait_until_idle(servers.primary());
    audit::report(&mut redis, &postgres, &crowd.into_promises());
    import::rebuild_from_the_table(&mut redis, &postgres);
}

fn shop() -> Command {
    let mut java = Command::new("java");
    // The quick compiler alone suits a run this short.
    java.args(["-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-jar"])
        .arg(project_root().join("examples/shop/target/shop.jar"))
        .arg(format!("--shop.phones={STOCK}"));
    java
}

fn shop_under_sentinel(servers: &SentinelGroup) -> Command {
    let mut java = shop();
    java.arg(format!("--spring.data.redis.sentinel.master={SENTINEL_SERVICE}"))
        .arg(format!("--spring.data.redis.sentinel.nodes=127.0.0.1:{}", servers.sentinel_port()));
    java
}
