//! One connection. The server's errors are replies; only a broken connection is a failure.

use redis::{Connection, RedisResult};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::{PATIENCE, Reply};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Resp2,
    Resp3,
}

/// Raises this process's limit on open files, which is often 1,024, as far as it may.
pub fn allow_many_connections() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).expect("a soft limit can be raised");
}

pub struct Client(Connection);

impl Client {
    pub fn connect(port: u16, protocol: Protocol) -> RedisResult<Self> {
        let version = if protocol == Protocol::Resp3 { 3 } else { 2 };
        let connection = redis::Client::open(format!("redis://127.0.0.1:{port}/?protocol={version}"))?
            .get_connection_with_timeout(PATIENCE)?;
        connection.set_read_timeout(Some(PATIENCE))?;
        Ok(Self(connection))
    }

    /// Runs a command whose arguments are separated by spaces.
    #[track_caller]
    pub fn call(&mut self, line: impl AsRef<str>) -> Reply {
        self.send(line);
        self.read()
    }

    /// Runs a command whose arguments may be empty, binary or hold spaces.
    #[track_caller]
    pub fn call_args(&mut self, args: &[impl AsRef<[u8]>]) -> Reply {
        self.0.send_packed_command(&pack(args)).expect("the server takes a command");
        self.read()
    }

    /// As `call`, for a server that may be gone.
    pub fn try_call(&mut self, line: impl AsRef<str>) -> RedisResult<Reply> {
        self.0.send_packed_command(&pack(line.as_ref().split_whitespace()))?;
        self.try_read()
    }

    /// Sends a command and leaves its reply for `read`.
    #[track_caller]
    pub fn send(&mut self, line: impl AsRef<str>) {
        self.0
            .send_packed_command(&pack(line.as_ref().split_whitespace()))
            .expect("the server takes a command");
    }

    /// Sends commands with any arguments in one write, and leaves their replies for `read`.
    #[track_caller]
    pub fn send_all(&mut self, commands: &[Vec<Vec<u8>>]) {
        let packed: Vec<_> = commands.iter().flat_map(pack).collect();
        self.0.send_packed_command(&packed).expect("the server takes the commands");
    }

    #[track_caller]
    pub fn read(&mut self) -> Reply {
        self.try_read().expect("the server replies")
    }

    pub fn try_read(&mut self) -> RedisResult<Reply> {
        self.0.recv_response().map(Reply::from)
    }

    /// Sends all the commands in one write, then reads their replies.
    #[track_caller]
    pub fn pipeline(&mut self, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Reply> {
        let packed: Vec<_> = lines.into_iter().map(|line| pack(line.as_ref().split_whitespace())).collect();
        self.0.send_packed_command(&packed.concat()).expect("the server takes the commands");
        packed.iter().map(|_| self.read()).collect()
    }

    /// One field of `INFO section`.
    #[track_caller]
    pub fn info(&mut self, section: &str, field: &str) -> String {
        let text = self.call(format!("INFO {section}")).text();
        let value = text.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        value.unwrap_or_else(|| panic!("no {field} in {text}")).to_owned()
    }

    #[track_caller]
    pub fn info_int(&mut self, section: &str, field: &str) -> i64 {
        self.info(section, field).parse().expect("the field is an integer")
    }

    /// The server's clock.
    pub fn now_ms(&mut self) -> i64 {
        let time = self.call("TIME");
        let part = |index: usize| time[index].text().parse::<i64>().expect("TIME gives numbers");
        part(0) * 1000 + part(1) / 1000
    }

    pub fn connection(&mut self) -> &mut Connection {
        &mut self.0
    }
}

fn pack(args: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let mut command = redis::Cmd::new();
    for arg in args {
        command.arg(arg.as_ref());
    }
    command.get_packed_command()
}
