//! Runs that go wrong on purpose, to show that the clients' records and the auditor notice.

use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use harness::{Client, wait_until};

use crate::audit::Check::{self, *};
use crate::faults::cut_replication;
use crate::run::{Outcome, run};
use crate::shop::SHOPS;
use crate::topology::{Layout, Topology};
use crate::traffic::Traffic;

pub fn is_noticed(mut rng: Rng) -> bool {
    println!("Extra stock, a sale rolled back and locks deleted:");
    let damaged = run(&mut Topology::start(Layout::Single), rng.fork(), |topology, traffic| {
        let mut client = topology.servers()[0].client();
        let [first, second] = SHOPS[0].sales();
        assert_eq!(client.call(format!("SECKILL.RESTOCK {first} 10 from-nowhere"))[0], "OK");
        roll_back(&mut client, &second);
        break_locks(&mut client, traffic);
    });
    let sees_damage =
        trips(&damaged, &[Oversold, Unbalanced, LostOrder, TakenTwice, StreamDiffers, TwoHolders, LostLock]);

    println!("A failover with clients that skip WAIT:");
    let careless = run(&mut Topology::start(Layout::Sentinel), rng.fork(), |topology, traffic| {
        traffic.skipping_wait.store(true, Relaxed);
        let Topology::Sentinel(group) = topology else { unreachable!("it was started with Sentinel") };
        cut_replication(group.primary());
        sell(&mut group.primary().client(), &SHOPS[0].sales()[0]);
        group.crash_and_fail_over();
    });
    trips(&careless, &[LostOrder]) && sees_damage
}

fn trips(outcome: &Outcome, checks: &[Check]) -> bool {
    let count = |check| outcome.findings.iter().filter(|finding| finding.check == check).count();
    for &check in checks {
        println!("{:>8}  {check:?}{}", count(check), if count(check) == 0 { ": MISSED" } else { "" });
    }
    checks.iter().all(|&check| count(check) > 0)
}

/// Lets the buyers take enough for some of every kind of order to be among it.
fn sell(client: &mut Client, sale: &str) {
    let mut sold = || client.call(format!("SECKILL.INFO {sale}")).field("sold").int();
    let before = sold();
    wait_until("the sale has moved on", || sold() >= before + 25);
}

/// What a failover to a stale replica would do to one sale.
fn roll_back(client: &mut Client, sale: &str) {
    let snapshot = client.call(format!("DUMP {sale}"));
    sell(client, sale);
    assert_eq!(client.call_args(&[b"RESTORE", sale.as_bytes(), b"0", snapshot.bytes(), b"REPLACE"]), "OK");
}

/// What eviction would do. Only when a waiter is there to take over does it surely make two holders.
fn break_locks(client: &mut Client, traffic: &Traffic) {
    let lock = SHOPS[0].lock();
    for _ in 0..20 {
        wait_until("someone waits for the lock", || {
            let info = client.call(format!("SECKILL.INFO {lock}"));
            !info.is_nil() && info.field("waiters").int() > 0
        });
        client.call(format!("DEL {lock}"));
        traffic.pause(50);
    }
}
