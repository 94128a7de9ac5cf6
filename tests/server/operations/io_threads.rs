//! I/O threads look for a command's keys while the main thread runs other commands.

use harness::{Cluster, Server, ServerBuilder, wait_until};

use crate::cluster::many_keys::{COMMANDS, line_for};
use crate::support::flood::Flood;
use crate::support::steps::{prepare, stat};

const CONNECTIONS: usize = 40;
const STOCK: &str = "1000000000";

/// A race with the main thread shows only when its writes go somewhere, such as to an AOF.
fn builder() -> ServerBuilder {
    Server::builder().io_threads(2).set("appendonly yes\nappendfsync no")
}

/// Floods the server with `round`, and gives how many were answered.
fn flood_through_threads(server: &Server, round: &str) -> i64 {
    let mut client = server.client();
    prepare(&mut client, ["1", "2"].map(|name| format!("SECKILL.CREATE {{a}}:{name} {STOCK}")));
    let rounds = Flood::during(
        server,
        CONNECTIONS,
        |_, _| round.into(),
        |flood| {
            wait_until("the threads read", || client.info_int("stats", "io_threaded_reads_processed") > 0);
            flood.wait_for_rounds(25 * CONNECTIONS);
        },
    );
    assert_eq!(stat(&mut client, "contained_panics"), 0);
    rounds as i64
}

fn sold(server: &Server) -> [i64; 2] {
    ["1", "2"].map(|name| server.client().call(format!("SECKILL.INFO {{a}}:{name}")).field("sold").int())
}

#[test]
fn a_cluster_node_survives_a_flood_of_commands_with_many_keys() {
    let cluster = Cluster::start_with(&builder(), 1, 0);
    let others = COMMANDS.map(|command| line_for(command, "3", "{a}:x {a}:y {a}:z") + "\n").concat();
    let round = "SECKILL.MDECR 2 {a}:1 {a}:2 1 2\n".repeat(20) + &others;
    let carts = 20 * flood_through_threads(cluster.node(0), &round);
    assert_eq!(sold(cluster.node(0)), [carts, 2 * carts]);
}

#[test]
fn a_wrong_numkeys_among_writes_harms_nothing() {
    let mut round = String::new();
    for (command, numkeys) in COMMANDS.iter().flat_map(|c| ["9", "0", "-1", "2147483648"].map(|n| (c, n))) {
        if command.contains("NUMKEYS") {
            round += &line_for(command, numkeys, "{a}:1 {a}:2");
            round += "\nSECKILL.DECR {a}:1\n";
        }
    }
    let check = |server: &Server| {
        let purchases = flood_through_threads(server, &round) * round.matches("SECKILL.DECR").count() as i64;
        assert_eq!(sold(server), [purchases, 0]);
    };
    check(&builder().start());
    check(Cluster::start_with(&builder(), 1, 0).node(0));
}
