//! A load generator's connection. A client library spends more on a command than the server does, so here
//! commands are encoded ahead of time and a reply is only delimited and compared with how it must begin.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use harness::{PATIENCE, Server};

use crate::run::progress;

/// A command whose arguments are separated by spaces, and the RESP2 that its reply, or each reply in an
/// array of them, must begin with.
pub type Request = (String, &'static str);

/// Requests that go out in one write.
#[derive(Default)]
pub struct Batch {
    pub bytes: Vec<u8>,
    pub expected: Vec<&'static str>,
}

impl FromIterator<Request> for Batch {
    fn from_iter<I: IntoIterator<Item = Request>>(requests: I) -> Self {
        let mut batch = Self::default();
        for (line, expected) in requests {
            let args = line.as_bytes().split(|&byte| byte == b' ');
            batch.push_header(b'*', args.clone().count());
            for arg in args {
                batch.push_header(b'$', arg.len());
                batch.bytes.extend_from_slice(arg);
                batch.bytes.extend_from_slice(b"\r\n");
            }
            batch.expected.push(expected);
        }
        batch
    }
}

impl Batch {
    pub fn of(line: impl Into<String>, expected: &'static str) -> Self {
        Self::from_iter([(line.into(), expected)])
    }

    fn push_header(&mut self, kind: u8, length: usize) {
        self.bytes.push(kind);
        self.bytes.extend_from_slice(itoa::Buffer::new().format(length).as_bytes());
        self.bytes.extend_from_slice(b"\r\n");
    }
}

/// Encodes the requests as they are needed, `depth` to a batch.
fn batches(mut requests: impl Iterator<Item = Request>, depth: usize) -> impl Iterator<Item = Batch> {
    std::iter::from_fn(move || {
        Some(requests.by_ref().take(depth).collect::<Batch>()).filter(|batch| !batch.expected.is_empty())
    })
}

pub fn connect(server: &Server) -> TcpStream {
    let stream = TcpStream::connect(("127.0.0.1", server.port())).expect("the server takes a connection");
    stream.set_nodelay(true).and(stream.set_read_timeout(Some(PATIENCE))).expect("the socket is open");
    stream
}

pub struct Wire<S = TcpStream> {
    stream: S,
    inbox: Vec<u8>,
    consumed: usize,
}

impl Wire {
    pub fn to(server: &Server) -> Self {
        Self::new(connect(server))
    }
}

impl<S: Read + Write> Wire<S> {
    pub fn new(stream: S) -> Self {
        Self { stream, inbox: Vec::new(), consumed: 0 }
    }

    pub fn send(&mut self, batch: &Batch) {
        self.stream.write_all(&batch.bytes).expect("the server takes the commands");
    }

    /// Sends a batch and checks all its replies.
    pub fn exchange(&mut self, batch: &Batch) {
        self.send(batch);
        for expected in &batch.expected {
            self.receive(expected);
        }
    }

    /// Sends the requests `depth` at a time, and checks their replies.
    pub fn exchange_all(&mut self, requests: impl Iterator<Item = Request>, depth: usize) {
        let bar = progress("commands", requests.size_hint().0);
        for batch in batches(requests, depth) {
            self.exchange(&batch);
            bar.inc(batch.expected.len() as u64);
        }
    }

    pub fn receive(&mut self, expected: &str) -> &[u8] {
        self.try_receive(expected).expect("the server replies")
    }

    /// The next reply, which must begin with `expected`.
    pub fn try_receive(&mut self, expected: &str) -> io::Result<&[u8]> {
        let length = loop {
            if let Some(length) = reply_length(&self.inbox[self.consumed..]) {
                break length;
            }
            self.inbox.drain(..std::mem::take(&mut self.consumed));
            let mut chunk = [0; 8192];
            match self.stream.read(&mut chunk)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                read => self.inbox.extend_from_slice(&chunk[..read]),
            }
        };
        let reply = &self.inbox[self.consumed..][..length];
        self.consumed += length;
        assert!(
            is_as_expected(reply, expected.as_bytes()),
            "wanted {expected:?}, got {}",
            reply.escape_ascii()
        );
        Ok(reply)
    }
}

fn is_as_expected(reply: &[u8], expected: &[u8]) -> bool {
    let mut items = reply.splitn(2, |&byte| byte == b'\n').last().unwrap_or_default();
    if reply.starts_with(b"*") && items.starts_with(expected) {
        while items.starts_with(expected) {
            items = &items[reply_length(items).expect("the reply is whole")..];
        }
        return items.is_empty();
    }
    reply.starts_with(expected)
}

/// The length of the first reply, once all of it is there.
fn reply_length(bytes: &[u8]) -> Option<usize> {
    let (mut position, mut values_left) = (0, 1);
    while values_left > 0 {
        let rest = bytes.get(position..)?;
        let line = &rest[..=rest.iter().position(|&byte| byte == b'\n')?];
        // A nil has the length -1, which does not parse.
        let length = || str::from_utf8(&line[1..line.len() - 2]).ok()?.parse::<usize>().ok();
        position += line.len();
        values_left -= 1;
        match line[0] {
            b'*' => values_left += length().unwrap_or(0),
            b'$' => position += length().map_or(0, |length| length + 2),
            _ => {}
        }
    }
    (position <= bytes.len()).then_some(position)
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    #[test]
    fn a_reply_is_delimited_only_when_it_is_whole() {
        for reply in [":1\r\n", "$-1\r\n", "*-1\r\n", "*3\r\n$3\r\na\nb\r\n*1\r\n:5\r\n$0\r\n\r\n"] {
            assert_eq!(reply_length(format!("{reply}+OK\r\n").as_bytes()), Some(reply.len()));
            assert!((0..reply.len()).all(|cut| reply_length(&reply.as_bytes()[..cut]).is_none()));
        }
    }

    #[test]
    fn every_reply_in_a_batch_is_checked() {
        let (good, bad) = ("*1\r\n:1\r\n", "*1\r\n:0\r\n");
        let passes = |last| is_as_expected(format!("*2\r\n{good}{last}").as_bytes(), good.as_bytes());
        assert!(passes(good) && !passes(bad));
    }

    #[test]
    #[should_panic(expected = "got -NOSCRIPT")]
    fn a_wrong_reply_ends_the_run() {
        Wire::new(VecDeque::from(*b"-NOSCRIPT\r\n")).receive(":1");
    }
}
