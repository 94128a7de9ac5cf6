//! What the recipes in the manual promise beyond their exchanges, which `manual` replays.

use std::process::{Command, Output};
use std::thread;

use harness::{Client, Server, project_root, wait_until};

use super::manual::page;

fn counter_to_sale_script() -> String {
    let recipes = page("docs/recipes.md");
    recipes.split_once("> EVAL \"").unwrap().1.split_once('"').unwrap().0.to_owned()
}

#[test]
fn a_counter_becomes_a_sale_under_load_without_losing_a_purchase() {
    const STOCK: i64 = 1_000_000_000_000_000;
    let server = Server::start();
    let mut operator = server.client();
    operator.call(format!("SET stock {STOCK}"));
    // Each buyer goes on until it has bought from the sale.
    let buy = || {
        let (mut client, mut taken) = (server.client(), 0);
        wait_until("the counter is a sale", || {
            let replies = client.pipeline(["TYPE stock"].into_iter().chain(["SECKILL.DECR stock"; 50]));
            assert!(replies[1..].iter().all(|reply| reply[0] == "OK"), "{replies:?}");
            taken += 50;
            replies[0] == "seckill-s"
        });
        taken
    };
    let taken: i64 = thread::scope(|scope| {
        let buyers = [(); 4].map(|()| scope.spawn(buy));
        wait_until("the counter is selling", || operator.call("GET stock") != STOCK.to_string());
        assert_eq!(operator.call_args(&["EVAL", &counter_to_sale_script(), "1", "stock"]), "1");
        buyers.into_iter().map(|buyer| buyer.join().unwrap()).sum()
    });
    assert_eq!(operator.call("SECKILL.INFO stock").field("available").int(), STOCK - taken);
}

#[test]
fn the_counter_script_harms_nothing_that_is_not_a_counter() {
    let server = Server::start();
    let mut client = server.client();
    client.pipeline(["SECKILL.CREATE sale 5", "SET quoted \"50\"", "SET fraction 1.5", "SET overdrawn -3"]);
    let (script, before) = (counter_to_sale_script(), client.call("DEBUG DIGEST"));
    for key in ["sale", "quoted", "fraction", "missing"] {
        assert!(client.call_args(&["EVAL", &script, "1", key]).is_error(), "{key}");
        assert_eq!(client.call("DEBUG DIGEST"), before, "{key}");
    }
    assert_eq!(client.call_args(&["EVAL", &script, "1", "overdrawn"]), "1");
    assert_eq!(client.call("SECKILL.DECR overdrawn"), "[SOLDOUT 0 0]");
}

fn trim(client: &mut Client) {
    let groups = client.call("XINFO GROUPS events");
    let mut ids: Vec<_> =
        groups.items().iter().map(|group| group.field("last-delivered-id").clone()).collect();
    for group in groups.items() {
        ids.push(client.call(format!("XPENDING events {}", group.field("name")))[1].clone());
    }
    let parts = |id: &String| id.split('-').map(|part| part.parse().unwrap()).collect::<Vec<u64>>();
    let lowest = ids.iter().filter(|id| !id.is_nil()).map(|id| id.text()).min_by_key(parts).unwrap();
    while client.call(format!("XTRIM events MINID ~ {lowest}")) != "0" {}
}

/// Reads that many events for a group, and gives their ids.
fn read(client: &mut Client, group: &str, count: usize) -> Vec<String> {
    let streams = client.call(format!("XREADGROUP GROUP {group} worker COUNT {count} STREAMS events >"));
    streams[0][1].items().iter().map(|entry| entry[0].text()).collect()
}

fn acknowledge(client: &mut Client, group: &str, ids: &[String]) {
    assert_eq!(client.call(format!("XACK events {group} {}", ids.join(" "))), ids.len().to_string());
}

#[test]
fn trimming_keeps_what_any_group_has_not_acknowledged() {
    // With one entry in each node, `~` is exact.
    let server = Server::builder().set("stream-node-max-entries 1").start();
    let client = &mut server.client();
    client.call("SECKILL.CREATE sale 1000 STREAM events");
    client.pipeline(["XGROUP CREATE events database 0", "XGROUP CREATE events mail 0"]);
    client.pipeline(["SECKILL.DECR sale"; 1000]);
    let trimmed_length = |client: &mut Client| {
        trim(client);
        client.call("XLEN events").int()
    };

    let stored = read(client, "database", 800);
    acknowledge(client, "database", &stored[..300]);
    assert_eq!(trimmed_length(client), 1000, "one group has read nothing");

    let mailed = read(client, "mail", 600);
    acknowledge(client, "mail", &mailed);
    assert_eq!(trimmed_length(client), 700, "the other has events pending");

    acknowledge(client, "database", &stored[300..]);
    assert_eq!(trimmed_length(client), 401, "the slower group's last event stays, with those after it");
}

/// A warehouse's own books, from which the recipe works out a sale's total.
#[derive(Default)]
struct Warehouse {
    on_shelf: i64,
    left: i64,
    came_back: i64,
}

impl Warehouse {
    fn total(&self) -> i64 {
        self.on_shelf + self.left - self.came_back
    }

    fn take_for_an_order(&mut self, units: i64) {
        self.on_shelf -= units;
        self.left += units;
    }
}

#[test]
fn the_warehouse_total_offers_exactly_the_units_on_the_shelf_that_nobody_was_promised() {
    let server = Server::start();
    let mut client = server.client();
    let mut warehouse = Warehouse { on_shelf: 20, ..Warehouse::default() };
    client.call("SECKILL.CREATE sale 20");
    // A command, what then happens in the warehouse, and the promised units that are still on the shelf.
    type Step = (&'static str, fn(&mut Warehouse), i64);
    let steps: [Step; 8] = [
        ("SECKILL.DECR sale 5 ORDER shipped", |_| (), 5),
        ("SECKILL.DECR sale 3 ORDER waiting HOLD 600000", |books| books.take_for_an_order(5), 3),
        ("SECKILL.CONFIRM sale waiting", |books| books.on_shelf += 10, 3),
        ("SECKILL.AMEND sale shipped -2 returned", |books| (books.on_shelf, books.came_back) = (27, 2), 3),
        ("SECKILL.AMEND sale shipped -1 lost-in-the-post NORESTOCK", |_| (), 3),
        ("SECKILL.AMEND sale waiting -1 dropped NORESTOCK", |books| books.take_for_an_order(1), 2),
        ("SECKILL.DECR sale 4 ORDER unpaid HOLD 600000", |books| books.on_shelf -= 23, 6),
        ("SECKILL.CANCEL sale unpaid", |_| (), 2),
    ];
    for (version, (command, in_the_warehouse, promised)) in (1..).zip(steps) {
        assert_eq!(client.call(command)[0], "OK", "{command}");
        in_the_warehouse(&mut warehouse);
        let free = warehouse.on_shelf - promised;
        assert_eq!(
            client.call(format!("SECKILL.SETSTOCK sale {} {version}", warehouse.total())),
            format!("[OK {} {}]", free.max(0), (-free).max(0)),
            "{command}"
        );
    }
}

fn shell(script: &str) -> Output {
    Command::new("sh").args(["-ec", script]).current_dir(project_root()).output().unwrap()
}

fn check_draw(commitment: &str, seed: &str, entrants: &[String]) -> Output {
    let entrants = entrants.join(" ");
    shell(&format!("printf '%s\\n' {entrants} | python3 examples/draw/check.py {commitment} {seed}"))
}

#[track_caller]
fn printed(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_check_of_a_draw_prints_what_the_page_shows() {
    let page = page("docs/queue.md");
    let session = page.split_once("```console\n").unwrap().1.split_once("```").unwrap().0;
    let (typed, shown): (Vec<_>, Vec<_>) = session.split_inclusive('\n').partition(|it| it.starts_with("$ "));
    let script: String = typed.iter().map(|line| &line[2..]).collect();
    assert_eq!(printed(shell(&script)), shown.concat());
}

#[test]
fn a_buyer_can_check_a_real_draw() {
    const TICKETS: usize = 10;
    let server = Server::start();
    let mut client = server.client();
    client
        .call(format!("SECKILL.CREATE sale {TICKETS} LIMIT 2 START 2099-01-01T00:00:00Z DRAW STREAM events"));
    let commitment = client.call("SECKILL.INFO sale").field("commitment").text();
    // The first 20 buyers enter twice.
    client.pipeline((0..120).map(|n| format!("SECKILL.DECR sale BUYER zoë-{} ORDER o{n} QUEUE", n % 100)));
    client.call("SECKILL.ALTER sale START 0");
    let seed = client.call("SECKILL.INFO sale").field("seed").text();
    // The rest of the draw's order shows as more tickets come.
    client.call("SECKILL.RESTOCK sale 110 more");
    wait_until("all are served", || *client.call("SECKILL.INFO sale").field("queue") == "0");

    let events = client.call("XRANGE events - +");
    let buyers = |event: &str| -> Vec<String> {
        let chosen = events.items().iter().filter(|entry| *entry[1].field("event") == event);
        chosen.map(|entry| entry[1].field("buyer").text()).collect()
    };
    let (entrants, served) = (buyers("queued"), buyers("sold"));
    assert_eq!([entrants.len(), served.len()], [120, 120]);
    let places: String = (1..).zip(served).map(|(place, buyer)| format!("{place} {buyer}\n")).collect();
    assert_eq!(printed(check_draw(&commitment, &seed, &entrants)), places);

    for (wrong_seed, complaint) in [(&*commitment, "not the seed"), ("00", "not the seed"), ("xyz", "seed")] {
        let refused = check_draw(&commitment, wrong_seed, &entrants);
        assert!(!refused.status.success() && refused.stdout.is_empty(), "{wrong_seed}");
        assert!(String::from_utf8_lossy(&refused.stderr).contains(complaint), "{wrong_seed}");
    }
}
