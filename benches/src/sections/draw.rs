//! The longest stall in the life of a raffle with a million entries.

use harness::{Client, wait_until};

use super::Section;
use crate::probe::{self, IDLE, Phase, SHALLOW_PIPELINE};
use crate::run::Run;
use crate::sale::{in_batches, sale_total};
use crate::samples::Samples;
use crate::wire::Wire;
use crate::workload::QUEUED;

pub const SECTION: Section = Section {
    name: "draw",
    measure,
    table: |records| probe::table(records, &[IDLE, ENTER, DRAW, SERVE, END]),
    chart: None,
};

const ENTER: Phase = Phase("entries, in batches");
const DRAW: Phase = Phase("the draw");
const SERVE: Phase = Phase("half of them being served");
const END: Phase = Phase("the rest expiring at END");

fn measure(run: &Run) -> Samples {
    let (entries, half) = (run.size(1_000_000, 2000), run.size(500_000, 1000));
    let server = run.server().start();
    let (mut client, mut wire) = (server.client(), Wire::to(&server));
    let mut samples = Samples::default();
    let far_off = client.now_ms() + 3_600_000;
    assert_eq!(client.call(format!("SECKILL.CREATE sale 0 LIMIT 1 START {far_off} DRAW STREAM events")), "1");
    probe::idle(run, &server, &mut samples);
    ENTER.probe(&server, &mut samples, || {
        wire.exchange_all(in_batches("QUEUE", 0..entries, SHALLOW_PIPELINE, QUEUED), 1);
        entries
    });
    DRAW.probe(&server, &mut samples, || {
        set_soon(&mut client, "START");
        wait_until("the seed is shown", || !client.call("SECKILL.INFO sale").field("seed").is_nil());
        entries
    });
    SERVE.probe(&server, &mut samples, || {
        assert_eq!(client.call(format!("SECKILL.RESTOCK sale {half} delivery"))[0], "OK");
        wait_until("every unit is sold", || sale_total(&mut client, "sold") == half);
        half
    });
    END.probe(&server, &mut samples, || {
        set_soon(&mut client, "END");
        wait_until("the queue is empty", || sale_total(&mut client, "queue") == 0);
        entries - half
    });
    wait_until("each entry has its two events", || client.call("XLEN events") == (2 * entries).to_string());
    samples
}

/// A little ahead, so that it is a timer that does the work.
fn set_soon(client: &mut Client, setting: &str) {
    let soon = client.now_ms() + 50;
    assert_eq!(client.call(format!("SECKILL.ALTER sale {setting} {soon}")), "OK");
}
