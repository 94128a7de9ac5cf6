//! The module refuses a server on which it could not keep its promises.

use harness::Server;

#[test]
fn it_does_not_load_without_a_command_that_it_needs() {
    for command in ["CLIENT", "DEL", "PEXPIREAT", "XADD"] {
        for new_name in ["\"\"", "hidden"] {
            let refusal = Server::builder().set(format!("rename-command {command} {new_name}")).try_start();
            let log = refusal.err().unwrap_or_else(|| panic!("it loaded without {command}"));
            assert!(log.lines().any(|line| line.contains("renamed") && line.contains(command)), "{log}");
        }
    }
}

#[test]
fn it_loads_without_commands_that_are_often_taken_away() {
    let renames = ["FLUSHALL", "KEYS", "CONFIG", "DEBUG"].map(|name| format!("rename-command {name} \"\""));
    let server = Server::builder().set(renames.join("\n")).start();
    assert_eq!(server.client().call("SECKILL.LOCK lock 600000 TOKEN t")[0], "t");
    assert_eq!(server.client().call("SET stock 1"), "OK");
    for status in ["OK", "SOLDOUT"] {
        assert_eq!(server.client().call("SECKILL.DECR stock")[0], status);
    }
}
