//! States in which a server refuses writes for a while.

use std::fs;
use std::net::TcpStream;

use harness::{Server, wait_until};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trouble {
    Busy,
    Misconf,
    Readonly,
    MaxClients,
    Oom,
}

impl Trouble {
    /// Runs `work` while `server` is in this state.
    pub fn during<T>(self, server: &Server, work: impl FnOnce() -> T) -> T {
        let (mut raw, mut script, nowhere) = (server.client(), server.client(), DeadPort::beside(server));
        let (cause, cure) = match self {
            Self::Busy => ("CONFIG SET busy-reply-threshold 1".into(), "SCRIPT KILL"),
            Self::Misconf => {
                assert_eq!(raw.call_args(&["CONFIG", "SET", "save", "3600 1"]), "OK");
                (
                    "CONFIG SET stop-writes-on-bgsave-error yes".into(),
                    "CONFIG SET stop-writes-on-bgsave-error no",
                )
            }
            Self::Readonly => (format!("REPLICAOF 127.0.0.1 {}", nowhere.port()), "REPLICAOF NO ONE"),
            Self::MaxClients => ("CONFIG SET maxclients 1".into(), "CONFIG SET maxclients 1000"),
            Self::Oom => ("CONFIG SET maxmemory 1".into(), "CONFIG SET maxmemory 0"),
        };
        assert_eq!(raw.call(cause), "OK");
        match self {
            Self::Busy => script.send_all(&[["EVAL", "while true do end", "0"].map(Vec::from).into()]),
            Self::Misconf => {
                // A folder in the snapshot's place makes the save fail.
                fs::create_dir(server.dir().join("dump.rdb")).expect("the server's folder is writable");
                raw.call("BGSAVE");
            }
            Self::MaxClients => drop(raw.call("CLIENT KILL TYPE normal")),
            Self::Readonly | Self::Oom => {}
        }
        wait_until("writes are refused", || self == Self::MaxClients || raw.call("SET probe 1").is_error());
        let result = work();
        assert_eq!(raw.call(cure), "OK");
        wait_until("writes are taken again", || raw.call("SET probe 1") == "OK");
        result
    }
}

/// A port that refuses connections, and that no other program can take: our end of an idle connection.
pub struct DeadPort(TcpStream);

impl DeadPort {
    pub fn beside(server: &Server) -> Self {
        Self(TcpStream::connect(("127.0.0.1", server.port())).expect("the server takes connections"))
    }

    pub fn port(&self) -> u16 {
        self.0.local_addr().expect("the connection is open").port()
    }
}
