//! Many connections with one request each in flight. One thread serves them, which leaves the server a core.

use std::io::ErrorKind;
use std::time::Instant;

use harness::{PATIENCE, Server};
use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};

use crate::samples::quantiles;
use crate::wire::{Batch, Wire, connect};

pub struct Crowd {
    poll: Poll,
    wires: Vec<Wire<TcpStream>>,
}

impl Crowd {
    pub fn connect(server: &Server, connections: usize) -> Self {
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

    pub fn measure(&mut self, requests: &[Batch], mut add: impl FnMut(&str, f64)) {
        let start = Instant::now();
        let mut waits_ms = self.send_all(requests);
        add("per_second", requests.len() as f64 / start.elapsed().as_secs_f64());
        let [p50, p99] = quantiles(&mut waits_ms, [0.5, 0.99]);
        add("p50_ms", p50);
        add("p99_ms", p99);
    }

    /// Each connection sends its next request when its last has all its replies. Gives each wait, in milliseconds.
    fn send_all(&mut self, requests: &[Batch]) -> Vec<f64> {
        let mut unsent = requests.iter();
        let mut send_next = |wire: &mut Wire<TcpStream>| {
            let (request, sent) = (unsent.next()?, Instant::now());
            wire.send(request);
            Some((&request.expected[..], sent))
        };
        let mut in_flight: Vec<_> = self.wires.iter_mut().map(&mut send_next).collect();
        let mut events = Events::with_capacity(self.wires.len());
        let mut waits_ms = Vec::with_capacity(requests.len());
        while waits_ms.len() < requests.len() {
            self.poll.poll(&mut events, Some(PATIENCE)).expect("the poller works");
            assert!(!events.is_empty(), "the server stopped answering");
            for Token(index) in events.iter().map(|event| event.token()) {
                let Some((expected, sent)) = &mut in_flight[index] else { continue };
                if receive_what_has_come(&mut self.wires[index], expected) {
                    waits_ms.push(sent.elapsed().as_secs_f64() * 1e3);
                    in_flight[index] = send_next(&mut self.wires[index]);
                }
            }
        }
        waits_ms
    }
}

/// Takes the replies that are there off `expected`, and tells whether that was all of them.
fn receive_what_has_come(wire: &mut Wire<TcpStream>, expected: &mut &[&str]) -> bool {
    while let [next, rest @ ..] = *expected {
        if let Err(error) = wire.try_receive(next) {
            assert_eq!(error.kind(), ErrorKind::WouldBlock);
            return false;
        }
        *expected = rest;
    }
    true
}
