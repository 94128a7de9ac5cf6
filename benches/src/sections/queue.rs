//! The bytes of a queued order, and the cost of each thing that a queue does, with a short one and a long one.

use super::Section;
use crate::contrast::{self, Subject};
use crate::run::Run;
use crate::sale::{batch_of, in_batches, order, purchase, sale_total, split};
use crate::samples::Samples;
use crate::workload::{PIPELINE_DEPTH, QUEUED, TAKEN};

pub const SECTION: Section = Section {
    name: "queue",
    measure,
    table: |records| contrast::table(records, "queued", &[BYTES, JOIN, LEAVE, SERVE, SKIP, POSITION]),
    chart: None,
};

const BYTES: &str = "an entry, bytes";
const JOIN: &str = "joining, ns";
const LEAVE: &str = "leaving, ns";
const SERVE: &str = "serving one, ns";
const SKIP: &str = "serving one behind all those, too large, ns";
const POSITION: &str = "reading a position, ns";

struct Queue {
    /// The numbers of the orders that wait in `sale`, first to last.
    waiting: Vec<usize>,
    orders: usize,
}

fn measure(run: &Run) -> Samples {
    let (small, step) = (run.size(100_000, 200), run.size(4000, 20));
    contrast::measure(run, [small, 10 * small], run.size(21, 2), fill, |subject, queue, round| {
        play(subject, queue, round, step)
    })
}

/// Two sales with no stock: `sale`, and `pairs`, whose orders are all too large for a single unit.
fn fill(subject: &mut Subject) -> Queue {
    let Subject { size, client, wire, .. } = subject;
    assert_eq!(
        client.pipeline(["SECKILL.CREATE sale 0 LIMIT 1", "SECKILL.CREATE pairs 0 LIMIT 2"]),
        ["1", "1"]
    );
    let pairs = split(0..*size, PIPELINE_DEPTH).map(|orders| (batch_of("pairs QUEUE", 2, orders), QUEUED));
    wire.exchange_all(pairs, 1);
    let before = client.info_int("memory", "used_memory");
    wire.exchange_all(in_batches("QUEUE", 0..*size, PIPELINE_DEPTH, QUEUED), 1);
    let bytes = (client.info_int("memory", "used_memory") - before) as f64 / *size as f64;
    subject.note(BYTES, bytes);
    Queue { waiting: (0..subject.size).collect(), orders: subject.size }
}

/// Twice `step` join, `step` leave and `step` are served, so the queue keeps its length.
fn play(subject: &mut Subject, queue: &mut Queue, round: usize, step: usize) {
    let newcomers = queue.orders..queue.orders + 2 * step;
    queue.orders = newcomers.end;
    queue.waiting.extend(newcomers.clone());
    subject.time(JOIN, newcomers.clone().map(|index| (purchase(index) + " QUEUE", QUEUED)));

    let gap = queue.waiting.len() / step;
    let spread =
        |first: usize| Vec::from_iter((0..step).map(|number| queue.waiting[number * gap + first % gap]));
    let (askers, leavers) = (spread(2 * round), spread(2 * round + 1));
    subject.time(POSITION, askers.iter().map(|&index| (format!("SECKILL.ORDER sale {}", order(index)), "*")));
    subject.time(
        LEAVE,
        leavers.iter().map(|&index| (format!("SECKILL.CANCEL sale {}", order(index)), "*2\r\n$2\r\nOK")),
    );
    queue.waiting.retain(|index| leavers.binary_search(index).is_err());

    let deliveries =
        |sale| (0..step).map(move |id| (format!("SECKILL.RESTOCK {sale} 1 {round}-{id}"), TAKEN));
    subject.time(SERVE, deliveries("sale"));
    queue.waiting.drain(..step);
    let singles = split(newcomers.start..newcomers.start + step, PIPELINE_DEPTH);
    subject.wire.exchange_all(singles.map(|orders| (batch_of("pairs QUEUE", 1, orders), QUEUED)), 1);
    subject.time(SKIP, deliveries("pairs"));

    let (client, middle, served) = (&mut subject.client, subject.size / 2, (round + 1) * step);
    assert_eq!(["queue", "sold"].map(|field| sale_total(client, field)), [subject.size, served]);
    assert_eq!(client.call("SECKILL.INFO pairs").field("sold").int() as usize, served);
    let asked = client.call(format!("SECKILL.ORDER sale {}", order(queue.waiting[middle])));
    assert_eq!(asked.field("position").int() as usize, middle + 1);
}
