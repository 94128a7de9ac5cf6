//! A library's built package works by itself, away from the checkout.

use std::process::Command;

use acceptance::run;
use harness::{Server, project_root};

pub fn sells_a_unit(folder: &str) {
    let (server, elsewhere) = (Server::start(), tempfile::tempdir().expect("a temporary folder"));
    let mut raw = server.client();
    assert_eq!(raw.call("SECKILL.CREATE sale:phone 5"), "1");
    let script = project_root().join("clients").join(folder).join("try-package");
    run(Command::new(script).arg(server.port().to_string()).current_dir(&elsewhere));
    assert_eq!(raw.call("SECKILL.ORDER sale:phone order-1").field("state"), "sold");
    assert_eq!(raw.call("SECKILL.INFO sale:phone").field("available"), "4");
}
