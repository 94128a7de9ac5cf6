//! The same failover under a Lua script and under the module, with no setting for either.

use harness::{Client, wait_until};

use crate::connect;

const STOCK: usize = 10;
const EARLY_BUYERS: usize = 4;
const SCRIPT: &str = "if redis.call('GET', KEYS[1]) + 0 < 1 then return {'SOLDOUT'} end \
                      return {'OK', redis.call('DECR', KEYS[1])}";

/// One buyer's try for one unit. It gives the status, or the code of the error.
type Way = fn(&mut Client) -> String;

/// Each pair is the ports of two servers that are not yet linked.
pub fn run([lua_pair, module_pair]: [[u16; 2]; 2]) -> Result<(), String> {
    println!("\n5. A failover in the middle of a sale of {STOCK} units\n");
    println!("   {EARLY_BUYERS} people buy. Then the replica is promoted, while the old primary still has");
    println!("   clients. {STOCK} more people try on each of the two servers.\n");
    println!(
        "   {:<14}{:>8}{:>13}{:>13}{:>10}",
        "winners with", "before", "old primary", "new primary", "oversold"
    );
    fail_over(lua_pair, "a Lua script", by_script);
    let (winners, refusal) = fail_over(module_pair, "SECKILL.DECR", by_module);
    if winners != STOCK {
        return Err(format!("{winners} buyers won {STOCK} units"));
    }
    println!("\n   The module misses its replica, so the old primary answers {refusal} and sells nothing.");
    Ok(())
}

/// Prints one row. Gives the number of winners, and the old primary's last answer.
fn fail_over([primary, replica]: [u16; 2], name: &str, buy: Way) -> (usize, String) {
    let (mut old, mut new) = (connect(primary), connect(replica));
    assert_eq!(old.call(format!("SET stock {STOCK}")), "OK");
    assert_eq!(new.call(format!("REPLICAOF 127.0.0.1 {primary}")), "OK");
    wait_for_replica(&mut old);

    let crowd = |client: &mut Client, buyers| Vec::from_iter((0..buyers).map(|_| buy(client)));
    let early = crowd(&mut old, EARLY_BUYERS);
    wait_for_replica(&mut old);
    assert_eq!(new.call("REPLICAOF NO ONE"), "OK");
    let answers = [early, crowd(&mut old, STOCK), crowd(&mut new, STOCK)];

    let wins = answers.each_ref().map(|answers| answers.iter().filter(|answer| *answer == "OK").count());
    let winners: usize = wins.iter().sum();
    println!(
        "   {name:<14}{:>8}{:>13}{:>13}{:>10}",
        wins[0],
        wins[1],
        wins[2],
        winners.saturating_sub(STOCK)
    );
    (winners, answers[1][STOCK - 1].clone())
}

fn wait_for_replica(primary: &mut Client) {
    wait_until("the replica has every write", || {
        primary.call("INCR probe");
        primary.call("WAIT 1 100") == "1"
    });
}

fn by_script(client: &mut Client) -> String {
    client.call_args(&["EVAL", SCRIPT, "1", "stock"])[0].text()
}

fn by_module(client: &mut Client) -> String {
    let reply = client.call("SECKILL.DECR stock");
    if reply.is_error() { reply.error().split(' ').take(1).collect() } else { reply[0].text() }
}
