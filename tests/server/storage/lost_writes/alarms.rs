//! Each way to lose writes that were answered.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use harness::{Server, module_path, project_root, server_binary, wait_for, wait_until};
use tempfile::TempDir;

use super::{
    WITH_AOF, WITH_SNAPSHOTS, assert_goes_on, assert_refused, assert_stopped, in_mid_sale, read, state_file,
    with,
};
use crate::support::replicas::{missing_on, winners_during};
use crate::support::steps::{in_background, numbered, prepare, wait_for_stat};

#[test]
fn a_crash_on_redis_defaults() {
    let mut server = in_mid_sale(with(WITH_SNAPSHOTS));
    prepare(&mut server.client(), ["SECKILL.LOCK l 600000 TOKEN first"]);
    server.restart();
    assert_stopped(&server);
    assert_refused(&mut server.client(), "SECKILL.LOCK l 600000 TOKEN second");
    assert!(server.log().contains("SECKILL.RECOVER"), "{}", server.log());
}

#[test]
fn a_crash_with_any_kind_of_write_since_the_snapshot() {
    for write in ["DECR counter", "CONFIRM s held", "REFUND s early", "DECR s NOWAIT", "RESTOCK s -1 recall"]
    {
        let mut server = in_mid_sale(Server::builder());
        let setup = ["SET counter 5", "SECKILL.DECR s ORDER held HOLD 600000", "SAVE"];
        prepare(&mut server.client(), setup.into_iter().chain([&*format!("SECKILL.{write}")]));
        server.restart();
        assert_stopped(&server);
    }
}

#[test]
fn a_crash_with_a_write_that_came_while_the_snapshot_was_taken() {
    let mut server = in_mid_sale(with("rdb-key-save-delay 200000"));
    let mut client = server.client();
    prepare(&mut client, ["BGSAVE", "SECKILL.DECR s"]);
    wait_until("the snapshot is whole", || client.info_int("persistence", "rdb_bgsave_in_progress") == 0);
    server.restart();
    assert_stopped(&server);
}

#[test]
fn a_crash_in_the_middle_of_the_only_save() {
    let mut server = in_mid_sale(with("rdb-key-save-delay 600000000"));
    prepare(&mut server.client(), ["BGSAVE"]);
    server.kill_while_saving();
    server.restart();
    assert_stopped(&server);
}

#[test]
fn shutdown_nosave() {
    let mut server = in_mid_sale(with(WITH_SNAPSHOTS));
    server.shut_down("SHUTDOWN NOSAVE");
    server.restart();
    assert_stopped(&server);
}

#[test]
fn a_reload_that_does_not_save_first() {
    for settings in [WITH_SNAPSHOTS, WITH_AOF] {
        let server = in_mid_sale(with(settings));
        let mut client = server.client();
        prepare(&mut client, ["SAVE", "DEBUG RELOAD NOSAVE"]);
        assert_goes_on(&server, 6);
        prepare(&mut client, ["SECKILL.LOCK l 600000 TOKEN first", "DEBUG RELOAD NOSAVE"]);
        assert_stopped(&server);
        assert_refused(&mut client, "SECKILL.LOCK l 600000 TOKEN second");
        prepare(&mut client, ["SECKILL.RECOVER", "DEBUG RELOAD NOSAVE"]);
        assert_goes_on(&server, 6);
    }
}

#[test]
fn an_aof_that_is_switched_on_in_the_configuration_file() {
    let mut server = in_mid_sale(with(WITH_SNAPSHOTS));
    server.shut_down("SHUTDOWN");
    server.configure("appendonly yes");
    server.restart();
    // A server that falls back on the RDB has lost nothing.
    if server.client().call("EXISTS s") == "1" {
        return super::assert_goes_on(&server, 6);
    }
    assert_stopped(&server);
}

#[test]
fn an_aof_that_is_switched_off_in_the_configuration_file() {
    let mut server = in_mid_sale(with(WITH_AOF));
    prepare(&mut server.client(), ["SAVE", "SECKILL.DECR s"]);
    server.shut_down("SHUTDOWN");
    server.configure("appendonly no");
    server.restart();
    assert_stopped(&server);
}

#[test]
fn a_crash_after_the_aof_was_switched_off() {
    let mut server = in_mid_sale(with(WITH_AOF));
    prepare(&mut server.client(), ["CONFIG SET appendonly no", "SECKILL.DECR s"]);
    server.restart();
    assert_stopped(&server);
}

#[test]
fn an_old_backup_or_a_deleted_snapshot() {
    for has_backup in [true, false] {
        let mut server = in_mid_sale(with(WITH_SNAPSHOTS));
        let mut client = server.client();
        assert_eq!(in_background(&mut client, "BGSAVE"), "ok");
        let (backup, path) = (read(&server, "dump.rdb"), server.dir().join("dump.rdb"));
        prepare(&mut client, ["SECKILL.DECR s"]);
        server.shut_down("SHUTDOWN");
        if has_backup { fs::write(path, backup) } else { fs::remove_file(path) }.unwrap();
        server.restart();
        assert_stopped(&server);
    }
}

/// Some servers with I/O threads answer before they write the AOF, whatever `appendfsync` says.
#[test]
fn a_crash_under_load_keeps_every_answered_order_or_stops_the_server() {
    for (settings, threads) in [("appendonly yes", 1), (WITH_AOF, 1), (WITH_AOF, 2)] {
        let mut server = with(settings).io_threads(threads).start();
        let winners = winners_during(&server, || server.send_kill());
        server.restart();
        if !missing_on(&server, &winners).is_empty() {
            assert_stopped(&server);
        }
    }
}

fn build_bad_disk(folder: &TempDir) -> PathBuf {
    let library = folder.path().join("bad_disk.so");
    let source = project_root().join("tests/server/storage/lost_writes/bad_disk.c");
    let status = Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([&library, &source]).status();
    assert!(status.unwrap().success());
    library
}

#[test]
fn a_crash_just_before_the_aof_is_written_leaves_the_order_unanswered_or_stops_the_server() {
    let folder = TempDir::new().unwrap();
    let library = build_bad_disk(&folder);
    for (policy, threads) in [("no", 1), ("no", 2), ("everysec", 2), ("always", 2)] {
        let settings = format!("appendonly yes\nappendfsync {policy}");
        let mut server = in_mid_sale(with(&settings).io_threads(threads).preload(&library));
        let reply = server.client().try_call("SECKILL.DECR s ORDER fatal-order");
        server.restart();
        assert_eq!(server.client().call("SECKILL.ORDER s fatal-order"), "nil");
        if reply.is_ok() {
            assert_stopped(&server);
        }
    }
}

#[test]
fn a_crash_while_a_slow_disk_holds_the_aof_back() {
    let folder = TempDir::new().unwrap();
    let library = build_bad_disk(&folder);
    // The server puts writing off for two seconds at most, so a busy machine may need another try.
    let server = wait_for("purchases are lost", || {
        let mut server = in_mid_sale(with("appendonly yes\nappendfsync everysec").preload(&library));
        let mut client = server.client();
        fs::write(server.dir().join("slow"), "").unwrap();
        wait_until("an fsync hangs", || {
            client.call("INCR other");
            server.dir().join("syncing").exists()
        });
        assert!(client.pipeline(numbered(6, "SECKILL.DECR s ORDER o#")).iter().all(|it| it[0] == "OK"));
        server.restart();
        (server.client().call("SECKILL.ORDER s o5") == "nil").then_some(server)
    });
    assert_stopped(&server);
}

#[test]
fn a_stop_while_the_disk_refuses_the_aof() {
    let folder = TempDir::new().unwrap();
    let library = build_bad_disk(&folder);
    for stop in [Server::kill, |server: &mut Server| server.shut_down("SHUTDOWN")] {
        let mut server = in_mid_sale(with("appendonly yes\nappendfsync no").io_threads(1).preload(&library));
        let mut client = server.client();
        assert_eq!(client.call("SECKILL.DECR s ORDER no-room"), "[OK 5 1]");
        wait_for_stat(&mut client, "aof_behind", 1);
        stop(&mut server);
        server.restart();
        assert_stopped(&server);
    }
}

#[test]
fn a_start_in_the_new_folder_after_config_set_dir_left_the_aof_behind() {
    let mut server = in_mid_sale(with(WITH_AOF).set("enable-protected-configs yes"));
    let folder = server.dir().join("new");
    fs::create_dir(&folder).unwrap();
    prepare(&mut server.client(), [format!("CONFIG SET dir {}", folder.display())]);
    server.shut_down("SHUTDOWN");
    server.configure("dir new");
    server.restart();
    assert_stopped(&server);
}

#[test]
fn a_second_start_of_a_running_server_fails_and_hides_no_loss() {
    let mut server = in_mid_sale(with(WITH_SNAPSHOTS));
    let mut second = Command::new(server_binary());
    second.args(["--bind", "127.0.0.1", "--port", &server.port().to_string(), "--loadmodule"]);
    let state = fs::read(state_file(&server)).unwrap();
    assert!(!second.arg(module_path()).current_dir(server.dir()).output().unwrap().status.success());
    assert!(fs::read(state_file(&server)).unwrap() == state);
    server.restart();
    assert_stopped(&server);
}

#[test]
fn shutdown_nosave_where_config_is_taken_away() {
    let mut server = in_mid_sale(with(WITH_SNAPSHOTS).set("rename-command CONFIG \"\""));
    assert_eq!(in_background(&mut server.client(), "BGSAVE"), "ok");
    server.restart();
    assert_goes_on(&server, 6);
    server.shut_down("SHUTDOWN NOSAVE");
    server.restart();
    assert_stopped(&server);
}
