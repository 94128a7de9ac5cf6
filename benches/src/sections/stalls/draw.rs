//! The life of a raffle.

use harness::{Client, wait_until};

use super::{Probe, SHALLOW_PIPELINE};
use crate::run::Run;
use crate::sale::{in_batches, sale_total};
use crate::workload::QUEUED;

pub fn raffle(run: &Run, probe: &mut Probe) {
    let (entries, half) = (run.size(1_000_000, 2000), run.size(500_000, 1000));
    let (mut client, mut wire) = probe.connect();
    let far_off = client.now_ms() + 3_600_000;
    assert_eq!(client.call(format!("SECKILL.CREATE sale 0 LIMIT 1 START {far_off} DRAW STREAM events")), "1");
    probe.during("entries, in batches", || {
        wire.exchange_all(in_batches("QUEUE", 0..entries, SHALLOW_PIPELINE, QUEUED), 1);
    });
    probe.during("the draw", || {
        set_soon(&mut client, "START");
        wait_until("the seed is shown", || !client.call("SECKILL.INFO sale").field("seed").is_nil());
    });
    probe.during("half of them being served", || {
        assert_eq!(client.call(format!("SECKILL.RESTOCK sale {half} delivery"))[0], "OK");
        wait_until("every unit is sold", || sale_total(&mut client, "sold") == half);
    });
    probe.during("the rest expiring at END", || {
        set_soon(&mut client, "END");
        wait_until("the queue is empty", || sale_total(&mut client, "queue") == 0);
    });
    wait_until("each entry has its two events", || client.call("XLEN events") == (2 * entries).to_string());
}

/// A little ahead, so that it is a timer that does the work.
fn set_soon(client: &mut Client, setting: &str) {
    let soon = client.now_ms() + 50;
    assert_eq!(client.call(format!("SECKILL.ALTER sale {setting} {soon}")), "OK");
}
