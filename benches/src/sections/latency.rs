//! What an application sees without pipelining: many connections, each with one purchase in flight.

use std::io::ErrorKind;
use std::time::Instant;

use harness::{PATIENCE, Server};
use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};

use super::Section;
use crate::chart::{Bar, Chart};
use crate::run::{Run, in_turn, processor_seconds, progress};
use crate::samples::{Record, Samples, quantiles};
use crate::table::{Table, figure};
use crate::wire::{Batch, Wire, batches, connect};
use crate::workload::{Way, Work, Workload};

pub const SECTION: Section = Section {
    name: "latency",
    measure,
    table,
    chart: Some(Chart { title: "Purchases a second without pipelining (more is better)", bars }),
};

/// A name, the number of connections, and whether there are a replica and an AOF.
const SETUPS: [(&str, usize, bool); 4] = [
    ("50 clients", 50, false),
    ("1,000 clients", 1000, false),
    ("50 clients, replica and AOF", 50, true),
    ("1,000 clients, replica and AOF", 1000, true),
];
const WORKLOADS: [(Work, Way); 3] =
    [(Work::Purchase, Way::Module), (Work::Purchase, Way::Lua), (Work::SoldOut, Way::Empty)];

fn measure(run: &Run) -> Samples {
    let (rounds, commands) = (run.size(7, 1), run.size(25_000, 2000));
    let bar = progress("rounds", SETUPS.len() * rounds);
    let mut samples = Samples::default();
    for (setup, connections, is_durable) in SETUPS {
        // A rewrite's fork would land in whichever round happened to cross the threshold.
        let aof = if is_durable { "appendonly yes\nauto-aof-rewrite-percentage 0" } else { "" };
        let server = run.server().set(aof).start();
        let replica = is_durable.then(|| server.start_replica());
        let (mut client, mut crowd) = (server.client(), Crowd::connect(&server, connections));
        let mut workloads = WORKLOADS.map(|(work, way)| {
            let workload = Workload::new(&mut client, work, way).expect("every server can sell");
            (Vec::from_iter(batches((0..commands).map(|index| workload.request(index)), 1)), workload)
        });
        for round in 0..rounds {
            for (requests, workload) in in_turn(&mut workloads, round) {
                workload.prepare(&mut client);
                replica.iter().for_each(|replica| server.wait_for_replica(replica));
                let mut add =
                    |metric: &str, value| samples.add(&[setup, workload.way.label(), metric], value);
                let seconds = processor_seconds(&mut client, || crowd.measure(requests, &mut add));
                add("processor_us", seconds * 1e6 / commands as f64);
                workload.verify(&mut client, commands);
                if let Some(replica) = &replica {
                    server.wait_for_replica(replica);
                    workload.verify(&mut replica.client(), commands);
                }
            }
            bar.inc(1);
        }
    }
    samples
}

/// Connections served by one thread, so that the load generator leaves the server a core.
struct Crowd {
    poll: Poll,
    wires: Vec<Wire<TcpStream>>,
}

impl Crowd {
    fn connect(server: &Server, connections: usize) -> Self {
        let poll = Poll::new().expect("a poller");
        let open = |index| {
            let mut stream = connect(server);
            // Accepting the connection is no part of the first round.
            Wire::new(&mut stream).exchange(&Batch::of("PING", "+PONG"));
            stream.set_nonblocking(true).expect("the socket is open");
            let mut stream = TcpStream::from_std(stream);
            poll.registry().register(&mut stream, Token(index), Interest::READABLE).expect("a poller");
            Wire::new(stream)
        };
        Self { wires: (0..connections).map(open).collect(), poll }
    }

    fn measure(&mut self, requests: &[Batch], mut add: impl FnMut(&str, f64)) {
        let start = Instant::now();
        let mut waits_ms = self.send_all(requests);
        add("per_second", requests.len() as f64 / start.elapsed().as_secs_f64());
        let [p50, p99, p999] = quantiles(&mut waits_ms, [0.5, 0.99, 0.999]);
        add("p50_ms", p50);
        add("p99_ms", p99);
        add("p999_ms", p999);
    }

    /// Each connection sends its next request when its last is answered. Gives each wait, in milliseconds.
    fn send_all(&mut self, requests: &[Batch]) -> Vec<f64> {
        let mut unsent = requests.iter();
        let mut send_next = |wire: &mut Wire<TcpStream>| {
            let (request, sent) = (unsent.next()?, Instant::now());
            wire.send(request);
            Some((request.expected[0], sent))
        };
        let mut in_flight: Vec<_> = self.wires.iter_mut().map(&mut send_next).collect();
        let mut events = Events::with_capacity(self.wires.len());
        let mut waits_ms = Vec::with_capacity(requests.len());
        while waits_ms.len() < requests.len() {
            self.poll.poll(&mut events, Some(PATIENCE)).expect("the poller works");
            assert!(!events.is_empty(), "the server stopped answering");
            for Token(index) in events.iter().map(|event| event.token()) {
                let Some((expected, sent)) = in_flight[index] else { continue };
                match self.wires[index].try_receive(expected) {
                    Ok(_) => {
                        waits_ms.push(sent.elapsed().as_secs_f64() * 1e3);
                        in_flight[index] = send_next(&mut self.wires[index]);
                    }
                    Err(error) => assert_eq!(error.kind(), ErrorKind::WouldBlock),
                }
            }
        }
        waits_ms
    }
}

fn rows() -> impl Iterator<Item = (&'static str, Way)> {
    SETUPS.into_iter().flat_map(|(setup, ..)| WORKLOADS.map(|(_, way)| (setup, way)))
}

fn table(records: &[Record]) -> Table {
    let mut table = Table::new(&[
        "server",
        "setup",
        "way",
        "a second",
        "× Lua",
        "p50, ms",
        "p99, ms",
        "p99.9, ms",
        "server µs each",
    ]);
    for Record { server, samples, .. } in records {
        for (setup, way) in rows() {
            let median = |metric| figure(samples.median(&[setup, way.label(), metric]));
            let rate = |way: Way| [setup, way.label(), "per_second"];
            let gain = samples.ratio(&rate(way), &rate(Way::Lua));
            table.row(&[
                server,
                &setup,
                &way.label(),
                &median("per_second"),
                &if way == Way::Lua { String::new() } else { gain.to_string() },
                &median("p50_ms"),
                &median("p99_ms"),
                &median("p999_ms"),
                &median("processor_us"),
            ]);
        }
    }
    table
}

fn bars(record: &Record) -> Vec<Bar> {
    let bar = |(setup, way): (&str, Way)| Bar {
        label: format!("{setup}: {}", way.label()),
        value: record.samples.spread(&[setup, way.label(), "per_second"]),
        is_module: way == Way::Module,
    };
    rows().map(bar).collect()
}
