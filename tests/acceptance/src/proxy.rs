//! A loopback proxy that spoils one call of one command.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

#[derive(Clone, Copy)]
pub enum Fault {
    /// The server never gets the command, and the client is left waiting.
    SwallowCommand,
    /// The server runs the command, and the connection closes in place of the reply.
    LoseReply,
}

#[derive(Clone)]
pub struct Proxy {
    port: u16,
    command: &'static str,
    fault: Fault,
    nth: usize,
    calls: Arc<AtomicUsize>,
}

impl Proxy {
    /// Spoils the `nth` call of `command`, counting from 1. Serves until the program ends.
    pub fn start(server_port: u16, nth: usize, command: &'static str, fault: Fault) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let port = listener.local_addr().expect("the listener is bound").port();
        let proxy = Self { port, command, fault, nth, calls: Arc::default() };
        let shared = proxy.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let proxy = shared.clone();
                thread::spawn(move || proxy.relay(&client, &TcpStream::connect(("127.0.0.1", server_port))?));
            }
        });
        proxy
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn has_struck(&self) -> bool {
        self.calls.load(SeqCst) >= self.nth
    }

    fn relay(&self, client: &TcpStream, server: &TcpStream) -> io::Result<()> {
        let is_spoiled = AtomicBool::new(false);
        let pass_reply = |bytes: &[u8]| {
            if is_spoiled.load(SeqCst) {
                client.shutdown(Shutdown::Both)
            } else {
                (&*client).write_all(bytes)
            }
        };
        let pass_command = |bytes: &[u8]| {
            if String::from_utf8_lossy(bytes).contains(self.command)
                && self.calls.fetch_add(1, SeqCst) + 1 == self.nth
            {
                match self.fault {
                    Fault::SwallowCommand => return Ok(()),
                    Fault::LoseReply => is_spoiled.store(true, SeqCst),
                }
            }
            (&*server).write_all(bytes)
        };
        thread::scope(|scope| {
            scope.spawn(|| pump(server, client, pass_reply));
            pump(client, server, pass_command)
        })
    }
}

/// Hands what `from` sends to `pass` until either fails, and then closes `to`.
fn pump(mut from: &TcpStream, to: &TcpStream, pass: impl Fn(&[u8]) -> io::Result<()>) -> io::Result<()> {
    let mut buffer = [0; 65_536];
    while let Ok(length @ 1..) = from.read(&mut buffer)
        && pass(&buffer[..length]).is_ok()
    {}
    to.shutdown(Shutdown::Both)
}
