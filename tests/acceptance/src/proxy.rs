//! A loopback proxy that spoils one call of one command, falls silent, or moves to another server.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The server never gets the command, and the client is left waiting.
    SwallowCommand,
    /// The server runs the command, and the connection closes in place of the reply.
    LoseReply,
    /// The server gets the command only after `resume`.
    DelayCommand,
    /// The client gets the reply only after `resume`.
    DelayReply,
}

#[derive(Clone)]
pub struct Proxy {
    port: u16,
    shared: Arc<(Mutex<State>, Condvar)>,
}

#[derive(Default)]
struct State {
    server_port: u16,
    trap: Option<Trap>,
    is_frozen: bool,
    is_delaying: bool,
    clients: Vec<TcpStream>,
}

struct Trap {
    text: &'static str,
    calls_left: usize,
    fault: Fault,
}

impl Proxy {
    /// Passes everything on. Serves until the program ends.
    pub fn to(server_port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let port = listener.local_addr().expect("the listener is bound").port();
        let proxy = Self { port, shared: Arc::default() };
        proxy.state().server_port = server_port;
        let shared = proxy.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let proxy = shared.clone();
                thread::spawn(move || proxy.serve(&client));
            }
        });
        proxy
    }

    /// Spoils the `nth` call of `command`, counting from 1.
    pub fn start(server_port: u16, nth: usize, command: &'static str, fault: Fault) -> Self {
        let proxy = Self::to(server_port);
        proxy.state().trap = Some(Trap { text: command, calls_left: nth, fault });
        proxy
    }

    /// Spoils the next command that holds `text`.
    pub fn spoil(&self, text: &'static str, fault: Fault) {
        self.state().trap = Some(Trap { text, calls_left: 1, fault });
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn has_struck(&self) -> bool {
        self.state().trap.is_none()
    }

    /// Passes nothing on until `resume`, not even that a connection has closed.
    pub fn freeze(&self) {
        self.state().is_frozen = true;
    }

    pub fn resume(&self) {
        let mut state = self.state();
        (state.is_frozen, state.is_delaying) = (false, false);
        self.shared.1.notify_all();
    }

    /// Closes every connection, and leads new ones to `server_port`.
    pub fn reconnect_to(&self, server_port: u16) {
        let mut state = self.state();
        state.server_port = server_port;
        for client in state.clients.drain(..) {
            // It fails only if the connection is closed already.
            let _ = client.shutdown(Shutdown::Both);
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.shared.0.lock().expect("no thread panics with the lock")
    }

    fn wait_while(&self, is_held: impl Fn(&State) -> bool) {
        drop(self.shared.1.wait_while(self.state(), |state| is_held(state)));
    }

    fn serve(&self, client: &TcpStream) -> io::Result<()> {
        let address = client.peer_addr()?;
        let server_port = {
            let mut state = self.state();
            state.clients.push(client.try_clone()?);
            state.server_port
        };
        let result =
            TcpStream::connect(("127.0.0.1", server_port)).and_then(|server| self.relay(client, &server));
        self.state().clients.retain(|other| other.peer_addr().is_ok_and(|other| other != address));
        result
    }

    fn relay(&self, client: &TcpStream, server: &TcpStream) -> io::Result<()> {
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let struck = Mutex::new(None);
        let struck = || struck.lock().expect("no thread panics with the lock");
        let pass_reply = |bytes: &[u8]| {
            let fault = struck().take();
            match fault {
                Some(Fault::LoseReply) => return client.shutdown(Shutdown::Both),
                Some(Fault::DelayReply) => self.wait_while(|state| state.is_delaying),
                _ => {}
            }
            (&*client).write_all(bytes)
        };
        let pass_command = |bytes: &[u8]| {
            match self.spring_trap(bytes) {
                Some(Fault::SwallowCommand) => return Ok(()),
                Some(Fault::DelayCommand) => self.wait_while(|state| state.is_delaying),
                Some(fault) => *struck() = Some(fault),
                None => {}
            }
            (&*server).write_all(bytes)
        };
        thread::scope(|scope| {
            scope.spawn(|| self.pump(server, client, pass_reply));
            self.pump(client, server, pass_command)
        })
    }

    fn spring_trap(&self, bytes: &[u8]) -> Option<Fault> {
        let mut state = self.state();
        let trap = state.trap.as_mut().filter(|trap| String::from_utf8_lossy(bytes).contains(trap.text))?;
        trap.calls_left -= 1;
        let fault = state.trap.take_if(|trap| trap.calls_left == 0)?.fault;
        state.is_delaying = true;
        Some(fault)
    }

    /// Hands what `from` sends to `pass` until either fails, and then closes `to`.
    fn pump(
        &self,
        mut from: &TcpStream,
        to: &TcpStream,
        pass: impl Fn(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut buffer = [0; 65_536];
        loop {
            let length = from.read(&mut buffer).unwrap_or(0);
            self.wait_while(|state| state.is_frozen);
            if length == 0 || pass(&buffer[..length]).is_err() {
                return to.shutdown(Shutdown::Both);
            }
        }
    }
}
