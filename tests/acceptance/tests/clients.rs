//! Runs each program of examples/clients, which `make test-clients` builds first.

use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use acceptance::{Fault, Process, Proxy, run};
use harness::{Client, Cluster, Server, project_root, wait_until};

const SALE: &str = "sale:phone";
const LOCK: &str = "lock:invoice";

/// Longer than the default time limits of Jedis and redis-rs.
const LONG_WAIT: Duration = Duration::from_secs(3);

const JAVA: &str = "java -cp examples/clients/jedis/target/classes:examples/clients/jedis/target/test-classes:\
                    examples/clients/jedis/target/dependency/*";

#[derive(Clone, Copy)]
struct Example {
    program: &'static str,
    argument: &'static str,
}

impl Example {
    /// Run from the project's root.
    fn command(self) -> Command {
        let mut command = Command::new("env");
        command
            .args(self.program.split(' '))
            .args(self.argument.split_whitespace())
            .current_dir(project_root());
        command
    }

    fn start(self, port: u16, is_cluster: bool) -> Process {
        Process::spawn(
            self.command().args(["127.0.0.1", &port.to_string()]).args(is_cluster.then_some("cluster")),
        )
    }
}

fn create_sale(mut client: Client) {
    assert_eq!(client.call(format!("SECKILL.CREATE {SALE} 5")), "1");
}

fn selling_server() -> Server {
    let server = Server::start();
    create_sale(server.client());
    server
}

#[track_caller]
fn assert_fails(process: &mut Process, message: &str) {
    assert!(!process.wait().success());
    assert!(process.output().contains(message));
}

#[track_caller]
fn assert_sold_one(mut client: Client, sale: &str, order: &str) {
    assert_eq!(client.call(format!("SECKILL.ORDER {sale} {order}")).field("state"), "sold");
    assert_eq!(client.call(format!("SECKILL.INFO {sale}")).field("available"), "4");
}

/// Gives the fence that the example printed.
#[track_caller]
fn assert_succeeds(process: &mut Process) -> i64 {
    assert!(process.wait().success());
    let output = process.output();
    assert!(output.lines().any(|line| line == "purchase: OK"));
    let fence = output.lines().find_map(|line| line.strip_prefix("fence: "));
    fence.expect("a fence is printed").parse().expect("the fence is a number")
}

fn calls(client: &mut Client, command: &str) -> i64 {
    let stats = client.info("commandstats", &format!("cmdstat_{command}"));
    stats.split(['=', ',']).nth(1).and_then(|calls| calls.parse().ok()).expect("calls come first")
}

fn buys_and_waits_its_turn(example: Example, port: u16, is_cluster: bool, owner_of: impl Fn(&str) -> Client) {
    create_sale(owner_of(SALE));
    let mut holder = owner_of(LOCK);
    let first_fence = holder.call(format!("SECKILL.LOCK {LOCK} 600000 TOKEN first"))[1].int();
    let mut process = example.start(port, is_cluster);
    wait_until("the example asks for the lock", || {
        process.assert_running();
        calls(&mut holder, "seckill.lock") > 1
    });
    sleep(LONG_WAIT);
    assert_eq!(holder.call(format!("SECKILL.UNLOCK {LOCK} first")), "1");

    assert!(assert_succeeds(&mut process) > first_fence);
    assert_eq!(holder.call(format!("EXISTS {LOCK}")), "0");
    assert_eq!(calls(&mut holder, "seckill.unlock"), 2);
    assert_sold_one(owner_of(SALE), SALE, "order-1");
}

fn works_on_one_server(example: Example) {
    let server = Server::start();
    buys_and_waits_its_turn(example, server.port(), false, |_| server.client());
}

fn works_on_a_cluster_without_redirects(example: Example) {
    let cluster = Cluster::start(3);
    assert_ne!(cluster.owner(SALE), cluster.owner(LOCK));
    buys_and_waits_its_turn(example, cluster.ports()[0], true, |key| cluster.client(cluster.owner(key)));
    for node in cluster.nodes() {
        let errors = node.client().call("INFO errorstats").text();
        assert!(!errors.contains("MOVED"), "a command went to the wrong node:\n{errors}");
    }
}

fn buys_once_when_the_reply_is_lost(example: Example) {
    let server = selling_server();
    let proxy = Proxy::start(server.port(), 1, "SECKILL.DECR", Fault::LoseReply);
    assert!(!example.start(proxy.port(), false).wait().success());
    assert_succeeds(&mut example.start(proxy.port(), false));
    assert_eq!(calls(&mut server.client(), "seckill.decr"), 2);
    assert_sold_one(server.client(), SALE, "order-1");
}

fn unlocks_when_the_grant_is_lost(example: Example) {
    let server = selling_server();
    let proxy = Proxy::start(server.port(), 1, "SECKILL.LOCK", Fault::LoseReply);
    assert!(!example.start(proxy.port(), false).wait().success());
    assert!(proxy.has_struck());
    assert_eq!(server.client().call(format!("EXISTS {LOCK}")), "0");
}

fn reports_a_lost_lock(example: Example) {
    let server = selling_server();
    let proxy = Proxy::start(server.port(), 1, "SECKILL.LOCK", Fault::DelayReply);
    let (mut process, mut operator) = (example.start(proxy.port(), false), server.client());
    wait_until("the lock is taken away", || operator.call(format!("DEL {LOCK}")) == "1");
    proxy.resume();
    assert_fails(&mut process, "lock:invoice was lost");
}

fn reports_a_lock_that_stays_busy(example: Example) {
    let server = selling_server();
    server.client().call(format!("SECKILL.LOCK {LOCK} 600000 TOKEN first"));
    assert_fails(&mut example.start(server.port(), false), "lock:invoice stayed busy");
}

fn reports_the_servers_error(example: Example) {
    let server = selling_server();
    server.client().call(format!("HSET {LOCK} field value"));
    assert_fails(&mut example.start(server.port(), false), "WRONGTYPE");
}

/// Runs the checks that are written in the example's own language, which need threads or tasks.
fn serves_a_crowd_and_a_cancellation(checks: Example) {
    let server = Server::start();
    run(checks.command().env("PORT", server.port().to_string()));
    assert!(calls(&mut server.client(), "seckill.lock") > 200);
    assert_eq!(server.client().call("DBSIZE"), "0");
}

macro_rules! examples {
    ($($name:ident: $example:expr $(, checked by $checks:expr)?;)*) => {$(
        mod $name {
            use super::*;

            examples!(@tests $example => works_on_one_server works_on_a_cluster_without_redirects
                buys_once_when_the_reply_is_lost unlocks_when_the_grant_is_lost reports_a_lost_lock
                reports_a_lock_that_stays_busy reports_the_servers_error);
            $(examples!(@tests $checks => serves_a_crowd_and_a_cancellation);)?
        }
    )*};
    (@tests $example:expr => $($test:ident)*) => {$(
        #[test]
        fn $test() {
            super::$test($example);
        }
    )*};
}

examples! {
    jedis: Example { program: JAVA, argument: "example.Example" },
        checked by Example { program: JAVA, argument: "example.Crowd" };
    php: Example { program: "php", argument: "examples/clients/php/example.php" };
    rust: Example { program: "target/examples/rust/debug/example", argument: "" },
        checked by Example {
            program: "cargo test --locked --manifest-path examples/clients/rust/Cargo.toml",
            argument: "--target-dir target/examples/rust",
        };
}
