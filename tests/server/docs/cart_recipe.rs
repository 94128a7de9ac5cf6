//! The recipe for a cart across slots ends with every line sold or none, wherever a crash cuts it short.

use harness::{Client, Server, wait_until};

const LINES: [&str; 3] = ["lamp", "desk", "chair"];
const LAST: &str = LINES[2];
/// More commands than the recipe ever sends.
const NO_CRASH: usize = 8;

/// Follows the recipe, and gives whether the cart is sold. It gives `None` if it crashes, after `commands` commands.
fn handle_notice(client: &mut Client, cart: &str, mut commands: usize) -> Option<bool> {
    let mut send = |command: &str, line: &str| {
        commands = commands.checked_sub(1)?;
        Some(client.call(format!("SECKILL.{command} {line} {cart}")))
    };
    for line in LINES {
        if send("CONFIRM", line)?[0] != "OK" {
            send("CANCEL", LAST)?;
            break;
        }
    }
    let last = send("ORDER", LAST)?;
    let is_sold = last.field("state") == "sold" || last.field("state") == "refunded";
    if !is_sold {
        for line in &LINES[..2] {
            send("REFUND", line)?;
        }
    }
    Some(is_sold)
}

fn shop() -> (Server, Client) {
    let server = Server::start();
    let mut client = server.client();
    client.pipeline(LINES.map(|line| format!("SECKILL.CREATE {line} 1000 HOLD 900000")));
    (server, client)
}

fn hold(client: &mut Client, cart: &str, brief: &str) {
    for line in LINES {
        let ms = if line == brief { 1 } else { 900_000 };
        assert_eq!(client.call(format!("SECKILL.DECR {line} ORDER {cart} HOLD {ms}"))[0], "OK");
    }
}

fn states(client: &mut Client, cart: &str) -> [String; 3] {
    LINES.map(|line| client.call(format!("SECKILL.ORDER {line} {cart}")).field("state").text())
}

#[test]
fn a_crash_and_a_repeated_notice_leave_every_line_sold_or_none() {
    let (_server, mut client) = shop();
    let client = &mut client;
    let mut carts_sold = 0;
    for (expired, cancelled, crash) in ["none", "lamp", "desk", "chair"]
        .into_iter()
        .flat_map(|expired| ["none", "lamp", "desk", "chair"].map(|cancelled| (expired, cancelled)))
        .flat_map(|(expired, cancelled)| (0..=NO_CRASH).map(move |crash| (expired, cancelled, crash)))
    {
        let cart = &format!("{expired}-{cancelled}-{crash}");
        hold(client, cart, expired);
        wait_until("the hold expires", || {
            expired == "none" || states(client, cart).contains(&"expired".into())
        });
        let first = handle_notice(client, cart, crash);
        // A job that gives up unpaid carts reaches one line before the notice comes again.
        let is_cut = client.call(format!("SECKILL.CANCEL {cancelled} {cart}"))[1] == "1";

        let is_sold = expired == "none" && !is_cut;
        assert!(first.is_none_or(|answer| answer == is_sold), "{cart}");
        for _ in 0..2 {
            assert_eq!(handle_notice(client, cart, NO_CRASH), Some(is_sold), "{cart}");
            assert_eq!(states(client, cart).map(|state| state == "sold"), [is_sold; 3], "{cart}");
        }
        carts_sold += i64::from(is_sold);
    }
    for line in LINES {
        assert_eq!(client.call(format!("SECKILL.INFO {line}")).field("available").int(), 1000 - carts_sold);
    }
}

#[test]
fn a_notice_that_comes_again_after_a_return_undoes_nothing() {
    let (_server, mut client) = shop();
    for returned in LINES {
        hold(&mut client, returned, "none");
        assert_eq!(handle_notice(&mut client, returned, NO_CRASH), Some(true));
        assert_eq!(client.call(format!("SECKILL.REFUND {returned} {returned}")), "[OK 1]");
        assert_eq!(handle_notice(&mut client, returned, NO_CRASH), Some(true));
        let expected = LINES.map(|line| if line == returned { "refunded" } else { "sold" });
        assert_eq!(states(&mut client, returned), expected);
    }
}
