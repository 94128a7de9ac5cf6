//! Runs each program of examples/clients, which `make test-clients` builds first.

use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use acceptance::{Fault, Process, Proxy};
use harness::{Client, Cluster, Server, project_root, wait_until};

const SALE: &str = "sale:phone";
const LOCK: &str = "lock:invoice";
const CART: [&str; 2] = ["{extras}:case", "{extras}:cable"];

/// Longer than the socket timeouts of 5 seconds and less that most of the libraries have by default.
const LONG_WAIT: Duration = Duration::from_secs(6);

#[derive(Clone, Copy)]
struct Example {
    /// Run from the project's root. The address is added.
    command: &'static str,
    /// Whether the library sends a command again, unasked, when the connection closes before the reply.
    resends: bool,
    /// Whether threads or tasks share a connection, which must then never block.
    multiplexes: bool,
    buys_cart: bool,
}

impl Example {
    const fn new(command: &'static str) -> Self {
        Self { command, resends: false, multiplexes: false, buys_cart: false }
    }

    fn start(self, port: u16, is_cluster: bool) -> Process {
        let address = match (self.command.contains("spring"), is_cluster) {
            (true, true) => format!("--spring.data.redis.cluster.nodes=127.0.0.1:{port}"),
            (true, false) => format!("--spring.data.redis.url=redis://127.0.0.1:{port}"),
            (false, true) => format!("127.0.0.1 {port} cluster"),
            (false, false) => format!("127.0.0.1 {port}"),
        };
        let line = format!("exec {} {address}", self.command);
        Process::spawn(Command::new("sh").args(["-c", &line]).current_dir(project_root()))
    }
}

fn create_sales(owner_of: impl Fn(&str) -> Client) {
    for sale in [SALE, CART[0], CART[1]] {
        assert_eq!(owner_of(sale).call(format!("SECKILL.CREATE {sale} 5")), "1");
    }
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
    create_sales(&owner_of);
    let mut holder = owner_of(LOCK);
    let first_fence = holder.call(format!("SECKILL.LOCK {LOCK} 600000 TOKEN first"))[1].int();
    let mut process = example.start(port, is_cluster);
    wait_until("the example waits for the lock", || {
        process.assert_running();
        holder.call(format!("SECKILL.INFO {LOCK}")).field("waiters") == "1"
    });
    if example.multiplexes && !is_cluster {
        let connections = holder.call("CLIENT LIST").text();
        assert!(
            connections.contains("cmd=seckill.decr"),
            "it waits on the shared connection:\n{connections}"
        );
    }
    sleep(LONG_WAIT);
    assert_eq!(holder.call(format!("SECKILL.UNLOCK {LOCK} first")), "1");

    assert!(assert_succeeds(&mut process) > first_fence);
    assert_eq!(calls(&mut holder, "seckill.lock"), 2, "the wait was cut short and sent again");
    assert_eq!(holder.call(format!("EXISTS {LOCK}")), "0");
    assert_eq!(calls(&mut holder, "seckill.unlock"), 2);
    assert_sold_one(owner_of(SALE), SALE, "order-1");
    if example.buys_cart {
        CART.iter().for_each(|sale| assert_sold_one(owner_of(sale), sale, "order-2"));
    }
}

fn works_on_one_server(example: Example) {
    let server = Server::start();
    buys_and_waits_its_turn(example, server.port(), false, |_| server.client());
}

fn works_on_a_cluster_without_redirects(example: Example) {
    let cluster = Cluster::start(3);
    assert_ne!(cluster.owner(SALE), cluster.owner(LOCK));
    assert_ne!(cluster.owner(CART[0]), cluster.owner("2"), "routing a cart by its count must show");
    buys_and_waits_its_turn(example, cluster.ports()[0], true, |key| cluster.client(cluster.owner(key)));
    for node in cluster.nodes() {
        let errors = node.client().call("INFO errorstats").text();
        assert!(!errors.contains("MOVED"), "a command went to the wrong node:\n{errors}");
    }
}

fn buys_once_when_the_reply_is_lost(example: Example) {
    let server = Server::start();
    create_sales(|_| server.client());
    let proxy = Proxy::start(server.port(), 1, "SECKILL.DECR", Fault::LoseReply);
    let mut process = example.start(proxy.port(), false);
    assert_eq!(process.wait().success(), example.resends);
    if !example.resends {
        process = example.start(proxy.port(), false);
    }
    assert_succeeds(&mut process);
    assert_eq!(calls(&mut server.client(), "seckill.decr"), 2);
    assert_sold_one(server.client(), SALE, "order-1");
}

fn reports_a_lock_that_stays_busy(example: Example) {
    let server = Server::start();
    create_sales(|_| server.client());
    let mut holder = server.client();
    holder.call(format!("SECKILL.LOCK {LOCK} 600000 TOKEN first"));
    let mut process = example.start(server.port(), false);
    wait_until("the example waits for the lock", || {
        process.assert_running();
        holder.call(format!("SECKILL.INFO {LOCK}")).field("waiters") == "1"
    });
    // Ends the wait as its timeout would.
    let connections = holder.call("CLIENT LIST").text();
    let waiter = connections.lines().find(|line| line.contains("cmd=seckill.lock")).expect("one waits");
    assert_eq!(
        holder.call(format!("CLIENT UNBLOCK {}", waiter.split(['=', ' ']).nth(1).expect("an id"))),
        "1"
    );
    assert!(!process.wait().success());
    assert!(process.output().contains("lock:invoice stayed busy"));
}

fn reports_the_servers_error(example: Example) {
    let server = Server::start();
    create_sales(|_| server.client());
    server.client().call(format!("HSET {LOCK} field value"));
    let mut process = example.start(server.port(), false);
    assert!(!process.wait().success());
    assert!(process.output().contains("WRONGTYPE"));
}

macro_rules! examples {
    ($($name:ident: $example:expr,)*) => {$(
        mod $name {
            use super::*;

            examples!(@tests $example => works_on_one_server works_on_a_cluster_without_redirects
                buys_once_when_the_reply_is_lost reports_a_lock_that_stays_busy reports_the_servers_error);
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
    go: Example { resends: true, buys_cart: true, ..Example::new("target/examples/go") },
    jedis: Example::new(
        "java -cp 'examples/clients/jedis/target/classes:examples/clients/jedis/target/dependency/*' example.Example"
    ),
    node: Example { multiplexes: true, ..Example::new("node examples/clients/node/example.js") },
    php: Example::new("php examples/clients/php/example.php"),
    python: Example { resends: true, ..Example::new("target/examples/venv/bin/python examples/clients/python/example.py") },
    rust: Example { multiplexes: true, ..Example::new("target/examples/rust/debug/example") },
    spring: Example {
        resends: true,
        multiplexes: true,
        ..Example::new("java -jar examples/clients/spring/target/example.jar")
    },
}
