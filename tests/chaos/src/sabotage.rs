//! Runs that go wrong on purpose, to show that the clients' records and the auditor notice.

use std::thread;

use fastrand::Rng;
use harness::{Client, wait_until};

use crate::audit::Check::{self, *};
use crate::faults::cut_replication;
use crate::run::{Outcome, run};
use crate::shop::SHOPS;
use crate::topology::{Layout, Mode, Topology};
use crate::traffic::Traffic;

pub fn is_noticed(mut rng: Rng) -> bool {
    let other_rng = rng.fork();
    let (damaged, careless) = thread::scope(|scope| {
        let careless = scope.spawn(|| fail_over_without_holding(other_rng));
        (damage(rng), careless.join().expect("the failover ran to its end"))
    });
    println!("Extra stock, a sale rolled back and locks deleted:");
    let sees_damage = trips(
        &damaged,
        &[Oversold, Unbalanced, LostOrder, TakenTwice, StreamDiffers, TwoHolders, TooManyHolders, LostLock],
    );
    println!("A failover whose clients count on held replies, with seckill.wait-replicas turned off:");
    trips(&careless, &[LostOrder]) && sees_damage
}

fn damage(rng: Rng) -> Outcome {
    run(&mut Topology::start(Layout::Single, None), None, rng, |topology, traffic| {
        let mut client = topology.servers()[0].client();
        let [first, second] = SHOPS[0].cart();
        assert_eq!(client.call(format!("SECKILL.RESTOCK {first} 10 from-nowhere"))[0], "OK");
        roll_back(&mut client, &second);
        break_locks(&mut client, traffic);
    })
}

fn fail_over_without_holding(rng: Rng) -> Outcome {
    let held = Some(Mode::Held);
    run(&mut Topology::start(Layout::Sentinel, held), held, rng, |topology, _| {
        let Topology::Sentinel(group) = topology else { unreachable!("it was started with Sentinel") };
        assert_eq!(group.primary().client().call("CONFIG SET seckill.wait-replicas 0"), "OK");
        cut_replication(group.primary());
        sell(&mut group.primary().client(), &SHOPS[0].cart()[0]);
        group.crash_and_fail_over();
    })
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

/// What eviction would do. Only when a waiter is there to take over does it surely make one holder too many.
fn break_locks(client: &mut Client, traffic: &Traffic) {
    let [lock, _] = SHOPS[0].locks();
    for lock in [lock, SHOPS[0].semaphore()].iter().cycle().take(24) {
        wait_until("someone waits for the lock", || {
            let info = client.call(format!("SECKILL.INFO {lock}"));
            !info.is_nil() && info.field("waiters").int() > 0
        });
        client.call(format!("DEL {lock}"));
        traffic.pause(30);
    }
}
