//! `make shop`: runs examples/shop through a whole sale on loopback, and audits its database.

mod audit;
mod interrupt;
mod postgres;
mod web;
mod worker;

use std::process::Command;

use harness::{Client, Server, project_root};

use crate::postgres::Postgres;
use crate::web::Web;
use crate::worker::Worker;

const SALE: &str = "{phone}:sale";
const STREAM: &str = "{phone}:events";
const STOCK: i64 = 1_000;
/// Winners who never pay, so that their units are sold again.
const NON_PAYERS: u32 = 50;
/// Crowds keep coming until the stock is sold and this many clicks have been told so.
const MIN_REFUSALS: i64 = 10_000;
const MAX_CROWDS: u32 = 20;

fn main() {
    interrupt::unwind_on_signals();
    println!("Starting Redis, PostgreSQL, the shop and its worker on loopback.");
    let server = Server::start();
    let mut redis = server.client();
    let postgres = Postgres::start();
    let mut worker = Worker::start(&server, &postgres);
    let web = Web::start(shop_command(server.port()));

    println!("\nOne buyer:");
    let mut paid = vec![web.walk_through()];
    worker.wait_until_idle();

    println!("\nCrowds from wrk, for {STOCK} units, with 5 seconds to pay:");
    assert_eq!(redis.call(format!("SECKILL.ALTER {SALE} HOLD 5000")), "OK");
    let mut crowds = 0;
    while !is_sold_out(&mut redis) {
        crowds += 1;
        assert!(crowds <= MAX_CROWDS, "the sale did not sell out");
        let non_payers = if crowds == 1 { NON_PAYERS } else { 0 };
        paid.extend(web.serve_crowd(crowds, non_payers, || worker.supervise()));
    }
    worker.wait_until_idle();
    assert!(worker.was_killed(), "the worker was never killed");
    audit::report(&mut redis, &postgres, &paid);
}

fn is_sold_out(redis: &mut Client) -> bool {
    redis.call(format!("SECKILL.INFO {SALE}")).field("sold").int() >= STOCK
        && redis.info_int("seckill", "seckill_purchases_soldout") >= MIN_REFUSALS
}

fn shop_command(redis_port: u16) -> Command {
    let mut java = Command::new("java");
    // The quick compiler alone suits a run this short.
    java.args(["-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-jar"])
        .arg(project_root().join("examples/shop/target/shop.jar"))
        .arg(format!("--spring.data.redis.url=redis://127.0.0.1:{redis_port}"))
        .arg(format!("--shop.stock={STOCK}"));
    java
}
