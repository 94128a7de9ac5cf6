//! The shop's HTTP side, and its visitors.

use std::net::TcpStream;
use std::process::Command;

use acceptance::{Process, run};
use harness::{free_port, project_root};
use tempfile::TempDir;

use crate::interrupt::wait_until;

const SECRET: &str = "example-secret";

pub struct Web {
    url: String,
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
        Self { url: format!("http://127.0.0.1:{port}"), _process: process, _scratch: scratch }
    }

    /// Shows and checks each endpoint. Gives the order that it paid for.
    pub fn walk_through(&self) -> String {
        let buy = "POST /orders?buyer=buyer-1&order=order-1";
        let pay = "POST /payments?order=order-1";
        self.expect("GET /orders?buyer=buyer-1", "", "200 []");
        self.expect("POST /orders?buyer=buyer-1&order=nul%00", "", "400");
        self.expect(pay, "wrong", "403");
        self.expect(pay, SECRET, r#"200 {"order":"order-1","refund":true}"#);
        self.expect(buy, "", r#"200 {"order":"order-1","status":"OK"}"#);
        self.expect(pay, SECRET, r#"200 {"order":"order-1","refund":false}"#);
        self.expect(buy, "", r#"200 {"order":"order-1","status":"OK"}"#);
        self.expect(
            "POST /orders?buyer=buyer-1&order=order-2",
            "",
            r#"409 {"order":"order-2","status":"LIMIT"}"#,
        );
        self.expect("GET /orders?buyer=buyer-1", "", r#"200 [{"order":"order-1","state":"sold"}]"#);
        "order-1".into()
    }

    #[track_caller]
    fn expect(&self, request: &str, secret: &str, expected: &str) {
        let (method, path) = request.split_once(' ').expect("a method and a path");
        let output = run(Command::new("curl")
            .args(["-sS", "--noproxy", "*", "--max-time", "60", "-w", "%{http_code}", "-X", method])
            .args(["-H", &format!("Webhook-Secret: {secret}"), &format!("{}{path}", self.url)]));
        let (body, code) = output.split_at(output.len() - 3);
        let answer = format!("{code} {body}");
        assert!(answer.starts_with(expected), "{request} gave {answer}, not {expected}");
        println!("  {request:42} {expected}");
    }

    /// Runs wrk, and `meanwhile` again and again. Gives the orders whose payment the shop accepted.
    pub fn serve_crowd(&self, number: u32, non_payers: u32, mut meanwhile: impl FnMut()) -> Vec<String> {
        let mut wrk = Process::spawn(
            Command::new("wrk")
                .args(["--threads=1", "--connections=32", "--duration=10s", "--timeout=10s", "--script"])
                .arg(project_root().join("examples/shop/load.lua"))
                .args([&self.url, "--", &format!("crowd{number}"), SECRET, &non_payers.to_string()]),
        );
        wait_until("wrk ends", || {
            meanwhile();
            wrk.exit_status().is_some()
        });
        assert!(wrk.wait().success(), "wrk failed");
        let output = wrk.output();
        assert_eq!(output.lines().find(|line| line.starts_with("error ")), None, "a request failed");
        println!("{}", output.lines().find(|line| line.contains("requests in")).expect("wrk's summary"));
        output.lines().filter_map(|line| line.strip_prefix("paid ")).map(String::from).collect()
    }
}
