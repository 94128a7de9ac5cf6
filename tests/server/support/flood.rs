//! Connections that keep a server busy for as long as a test needs.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;

use harness::{PATIENCE, Server, allow_many_connections, wait_until};

/// A connection has its next round under way while the replies to one are read.
const ROUNDS_IN_FLIGHT: usize = 2;

#[derive(Default)]
pub struct Flood {
    rounds_answered: AtomicUsize,
    is_over: AtomicBool,
    is_broken: AtomicBool,
}

impl Flood {
    /// Runs `test` while every connection sends round after round, and gives how many were answered in all.
    /// `round` is given the connection's number and a serial number, and makes lines that end in `\n`.
    /// No reply may hold a `!`, which marks the end of a round.
    pub fn during(
        server: &Server,
        connections: usize,
        round: impl Fn(usize, usize) -> String + Sync,
        test: impl FnOnce(&Self),
    ) -> usize {
        allow_many_connections();
        let connect = |_| BufReader::new(TcpStream::connect(("127.0.0.1", server.port())).unwrap());
        let (flood, sockets) = (Self::default(), (0..connections).map(connect).collect());
        thread::scope(|scope| {
            scope.spawn(|| flood.is_broken.store(flood.pump(sockets, &round).is_err(), Relaxed));
            let _ends_even_on_a_panic = End(&flood);
            test(&flood);
        });
        assert!(!flood.is_broken.into_inner(), "the server stopped answering");
        flood.rounds_answered.into_inner()
    }

    /// Waits until that many more rounds have been answered.
    #[track_caller]
    pub fn wait_for_rounds(&self, count: usize) {
        let goal = self.rounds_answered.load(Relaxed) + count;
        wait_until("the flood has gone on", || {
            assert!(!self.is_broken.load(Relaxed), "the server stopped answering");
            self.rounds_answered.load(Relaxed) >= goal
        });
    }

    /// Raw sockets, because a client that parsed the replies would be slower than the server.
    fn pump(
        &self,
        mut sockets: Vec<BufReader<TcpStream>>,
        round: impl Fn(usize, usize) -> String,
    ) -> std::io::Result<()> {
        let (mut sent, mut replies) = (0, Vec::new());
        for turn in 0.. {
            let connection = turn % sockets.len();
            let has_filled_up = turn >= ROUNDS_IN_FLIGHT * sockets.len();
            let socket = &mut sockets[connection];
            if has_filled_up {
                if self.rounds_answered.load(Relaxed) == sent {
                    break;
                }
                replies.clear();
                socket.get_ref().set_read_timeout(Some(PATIENCE))?;
                socket.read_until(b'!', &mut replies)?;
                replies.pop_if(|last| *last == b'!').ok_or(std::io::ErrorKind::UnexpectedEof)?;
                self.rounds_answered.fetch_add(1, Relaxed);
            }
            if !has_filled_up || !self.is_over.load(Relaxed) {
                socket.get_mut().write_all((round(connection, sent) + "ECHO !\n").as_bytes())?;
                sent += 1;
            }
        }
        Ok(())
    }
}

struct End<'a>(&'a Flood);

impl Drop for End<'_> {
    fn drop(&mut self) {
        self.0.is_over.store(true, Relaxed);
    }
}
