//! The longest stall when a writer's release lets thousands of readers in.

use super::Section;
use crate::probe::{self, IDLE, Phase};
use crate::run::{Run, wait_for_waiters};
use crate::samples::Samples;
use crate::wire::{Batch, Wire};
use crate::workload::GRANTED;

pub const SECTION: Section = Section {
    name: "readers",
    measure,
    table: |records| probe::table(records, &[IDLE, LOCK, STREAM]),
    chart: None,
};

const LOCK: Phase = Phase("waking a lock's readers");
const STREAM: Phase = Phase("the server's own waking of XREAD clients");

fn measure(run: &Run) -> Samples {
    let server = run.server().start();
    let (mut writer, mut readers) = (server.client(), Wire::many(&server, run.size(5000, 100)));
    let mut samples = Samples::default();
    probe::idle(run, &server, &mut samples);
    assert_eq!(writer.call("SECKILL.LOCK lock 3600000 TOKEN writer")[0], "writer");
    for (phase, wait, woken, wake) in [
        (LOCK, "SECKILL.LOCK lock 3600000 SHARED 0 BLOCK 0", GRANTED, "SECKILL.UNLOCK lock writer"),
        (STREAM, "XREAD BLOCK 0 STREAMS news $", "*1\r\n", "XADD news * is new"),
    ] {
        readers.iter_mut().for_each(|reader| reader.send(&Batch::of(wait, woken)));
        wait_for_waiters(&mut writer, readers.len());
        phase.probe(&server, &mut samples, || {
            assert!(!writer.call(wake).is_error());
            for reader in &mut readers {
                reader.receive(woken);
            }
            readers.len()
        });
    }
    assert_eq!(writer.call("SECKILL.INFO lock").field("holders").int() as usize, readers.len());
    samples
}
