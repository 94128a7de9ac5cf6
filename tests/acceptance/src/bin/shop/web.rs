//! The shop's HTTP side.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::process::Command;

use acceptance::Process;
use harness::{PATIENCE, free_port};
use tempfile::TempDir;

use crate::interrupt::{wait_for, wait_until};

pub const SECRET: &str = "example-secret";

pub struct Web {
    port: u16,
    _process: Process,
    /// Tomcat's folders, which it leaves behind when it is killed.
    _scratch: TempDir,
}

impl Web {
    pub fn start(mut shop: Command) -> Self {
        let (port, scratch) = (free_port(), TempDir::with_prefix("seckill-").expect("a temporary folder"));
        shop.env("JDK_JAVA_OPTIONS", format!("-Djava.io.tmpdir={:?}", scratch.path()))
            .args(["--server.address=127.0.0.1", &format!("--server.port={port}")])
            .env("SHOP_WEBHOOKSECRET", SECRET);
        let mut process = Process::spawn(&mut shop);
        wait_until("the shop listens", || {
            process.assert_running();
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        Self { port, _process: process, _scratch: scratch }
    }

    /// Sends a method and a path, and gives the status code and the body. After a 503 it asks again.
    pub fn ask(&self, request: &str, secret: &str) -> String {
        wait_for("the shop gives an answer", || {
            let response = self.exchange(request, secret).expect("the shop is up");
            let (head, body) = response.split_once("\r\n\r\n").expect("an HTTP response");
            let code = head.split(' ').nth(1).expect("a status code");
            (code != "503").then(|| format!("{code} {body}"))
        })
    }

    /// With HTTP/1.0, the body comes plain and ends with the connection.
    fn exchange(&self, request: &str, secret: &str) -> io::Result<String> {
        let mut socket = TcpStream::connect(("127.0.0.1", self.port))?;
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.write_all(format!("{request} HTTP/1.0\r\nWebhook-Secret: {secret}\r\n\r\n").as_bytes())?;
        let mut response = String::new();
        socket.read_to_string(&mut response)?;
        Ok(response)
    }
}
