//! Runs that go wrong on purpose, to show that the clients' records and the auditor notice.

use std::thread;

use fastrand::Rng;
use harness::{Client, wait_until};

use crate::audit::Check::{self, *};
use crate::faults::{Fault, Loss, inject};
use crate::run::{Outcome, run};
use crate::shop::SHOPS;
use crate::topology::{Layout, Setup, Topology};
use crate::traffic::Traffic;

pub fn is_noticed(mut rng: Rng) -> bool {
    let other_rng = rng.fork();
    let (damaged, careless) = thread::scope(|scope| {
        let careless = scope.spawn(|| fail_over_without_waiting(other_rng));
        (damage(rng), careless.join().expect("the failover ran to its end"))
    });
    println!("Extra stock, a sale rolled back and locks deleted:");
    let sees_damage = trips(
        &damaged,
        &[Oversold, Unbalanced, LostOrder, TakenTwice, StreamDiffers, TwoHolders, TooManyHolders, LostLock],
    );
    println!("A failover with seckill.wait-replicas 0:");
    trips(&careless, &[LostOrder, UndoneEvent]) && sees_damage
}

fn damage(rng: Rng) -> Outcome {
    let setup = Setup { layout: Layout::Single, has_aof: true, wait_replicas: None, is_hurried: true };
    run(&mut Topology::start(setup), rng, |topology, traffic| {
        let mut client = topology.servers()[0].client();
        let [first, second] = SHOPS[0].cart();
        assert_eq!(client.call(format!("SECKILL.RESTOCK {first} 10 from-nowhere"))[0], "OK");
        roll_back(&mut client, &second);
        break_locks(&mut client, traffic);
        Vec::new()
    })
}

fn fail_over_without_waiting(mut rng: Rng) -> Outcome {
    let setup = Setup { layout: Layout::Pair, has_aof: true, wait_replicas: Some(0), is_hurried: true };
    run(&mut Topology::start(setup), rng.fork(), |topology, traffic| {
        topology.cut_off(&[0]);
        sell(&mut topology.servers()[0].client(), &SHOPS[0].cart()[0]);
        vec![inject(Fault::Primary(Loss::CutOff), topology, traffic, &mut rng)]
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
