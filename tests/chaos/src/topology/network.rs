//! A network between the servers that can be cut, with no privileges.
//!
//! Each server listens on 127.0.0.1, where the clients reach it. To the other servers it announces another
//! loopback address, its own "host", and it connects to them from there. A relay listens on that host, so it
//! knows both ends of each connection.

use std::io::{Read, Write};
use std::net::{IpAddr, Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

/// The address of a server or a Sentinel, by its index.
pub fn host(node: usize) -> IpAddr {
    Ipv4Addr::new(127, 0, 0, 2 + node as u8).into()
}

type Link = [IpAddr; 2];

#[derive(Clone, Default)]
pub struct Network(Arc<Links>);

#[derive(Default)]
struct Links {
    cut: Mutex<Vec<Link>>,
    healed: Condvar,
}

impl Network {
    /// Makes a port of 127.0.0.1 reachable on the node's host, until this process ends.
    pub fn attach(&self, node: usize, port: u16) {
        let listener = TcpListener::bind((host(node), port)).expect("all of 127.0.0.0/8 is loopback");
        let links = self.0.clone();
        thread::spawn(move || {
            while let Ok((caller, address)) = listener.accept() {
                let links = links.clone();
                thread::spawn(move || links.relay(&caller, [address.ip(), host(node)], port));
            }
        });
    }

    /// As in a real partition, nobody is told: connections stay open, and what they send arrives after `heal`.
    pub fn cut(&self, these: &[usize], those: &[usize]) {
        let pairs = these.iter().flat_map(|&a| those.iter().map(move |&b| (host(a), host(b))));
        self.0.cut.lock().expect("no relay panics").extend(pairs.flat_map(|(a, b)| [[a, b], [b, a]]));
    }

    pub fn heal(&self) {
        self.0.cut.lock().expect("no relay panics").clear();
        self.0.healed.notify_all();
    }
}

impl Links {
    fn relay(&self, caller: &TcpStream, link: Link, port: u16) {
        // A connection that was tried during a cut never came about.
        if self.wait_while_cut(link) {
            return;
        }
        let Ok(server) = TcpStream::connect(("127.0.0.1", port)) else { return };
        thread::scope(|scope| {
            scope.spawn(|| self.pump(caller, &server, link));
            self.pump(&server, caller, link);
        });
    }

    fn pump(&self, mut from: &TcpStream, mut to: &TcpStream, link: Link) {
        // These calls fail only on a connection that has ended.
        let _ = to.set_nodelay(true);
        let mut chunk = [0; 16_384];
        loop {
            let length = from.read(&mut chunk).unwrap_or(0);
            self.wait_while_cut(link);
            if length == 0 || to.write_all(&chunk[..length]).is_err() {
                let _ = to.shutdown(Shutdown::Both);
                return;
            }
        }
    }

    /// Tells whether the link was cut.
    fn wait_while_cut(&self, link: Link) -> bool {
        let cut = self.cut.lock().expect("no relay panics");
        let was_cut = cut.contains(&link);
        drop(self.healed.wait_while(cut, |cut| cut.contains(&link)));
        was_cut
    }
}
