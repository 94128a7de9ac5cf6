//! A run in which the data is damaged on purpose, to show that the clients' records and the auditor notice.

use fastrand::Rng;
use harness::{Client, wait_until};

use crate::audit::Check;
use crate::run::run;
use crate::shop::SHOPS;
use crate::topology::{Layout, Topology};
use crate::traffic::Traffic;

const MUST_TRIP: [Check; 7] = [
    Check::Oversold,
    Check::Unbalanced,
    Check::LostOrder,
    Check::TakenTwice,
    Check::StreamDiffers,
    Check::TwoHolders,
    Check::LostLock,
];

pub fn is_noticed(rng: Rng) -> bool {
    let outcome = run(&mut Topology::start(Layout::Single), rng, |topology, traffic| {
        let mut client = topology.servers()[0].client();
        let [first, second] = SHOPS[0].sales();
        assert_eq!(client.call(format!("SECKILL.RESTOCK {first} 10 from-nowhere"))[0], "OK");
        roll_back(&mut client, &second);
        break_locks(&mut client, traffic);
    });
    let mut all_tripped = true;
    for check in MUST_TRIP {
        let findings = outcome.findings.iter().filter(|finding| finding.check == check).count();
        println!("{findings:>8}  {check:?}");
        all_tripped &= findings > 0;
    }
    println!("The auditor {} the planted damage.", if all_tripped { "caught" } else { "MISSED some of" });
    all_tripped
}

/// What a failover to a stale replica would do to one sale.
fn roll_back(client: &mut Client, sale: &str) {
    let snapshot = client.call(format!("DUMP {sale}"));
    let mut sold = || client.call(format!("SECKILL.INFO {sale}")).field("sold").int();
    let before = sold();
    wait_until("the sale has moved on", || sold() >= before + 40);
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
