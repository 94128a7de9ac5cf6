//! A false alarm stops a shop, so none of these may raise one.

use std::fs;

use harness::{Server, Signal, module_path, wait_until};

use super::{WITH_AOF, WITH_SNAPSHOTS, assert_goes_on, assert_stopped, in_mid_sale, read, state_file, with};
use crate::support::steps::{in_background, prepare, wait_for_stat};

/// A change of the settings makes the module do at once what it does at each cron.
const TAKE_STOCK: &str = "CONFIG SET hz 20";

const CLEAN_STOPS: [fn(&mut Server); 3] = [
    |server| server.shut_down("SHUTDOWN"),
    |server| server.stop_with(Signal::TERM),
    |server| server.stop_with(Signal::INT),
];

#[test]
fn a_clean_stop_that_saves() {
    for settings in [WITH_SNAPSHOTS, "appendonly yes", "appendonly yes\nappendfsync no\nsave 3600 1"] {
        let mut server = in_mid_sale(with(settings));
        for (stop, available) in CLEAN_STOPS.into_iter().zip([6, 5, 4]) {
            stop(&mut server);
            server.restart();
            assert_goes_on(&server, available);
        }
    }
}

/// This is `make run`, stopped with Ctrl-C and started again.
#[test]
fn a_clean_stop_with_no_persistence_and_no_replica() {
    let mut server = in_mid_sale(Server::builder());
    for stop in CLEAN_STOPS {
        prepare(&mut server.client(), ["SECKILL.LOCK fresh 600000"]);
        stop(&mut server);
        server.restart();
        assert_goes_on(&server, 10);
    }
}

#[test]
fn shutdown_save_with_no_save_points_and_shutdown_nosave_with_the_aof() {
    for (settings, command) in [("", "SHUTDOWN SAVE"), ("appendonly yes", "SHUTDOWN NOSAVE")] {
        let mut server = in_mid_sale(with(settings));
        server.shut_down(command);
        server.restart();
        assert_goes_on(&server, 6);
    }
}

#[test]
fn crashes_when_the_snapshot_has_every_write() {
    let mut server = in_mid_sale(with(WITH_SNAPSHOTS));
    for (save, available) in [("SAVE", 6), ("BGSAVE", 5), ("DEBUG RELOAD", 4)] {
        let mut client = server.client();
        if save == "BGSAVE" {
            assert_eq!(in_background(&mut client, save), "ok");
        } else {
            prepare(&mut client, [save]);
        }
        // None of these is a write of the module's.
        prepare(&mut client, ["SET other 1", "SECKILL.DECR s 99", "SECKILL.INFO s", "SECKILL.CREATE s 10"]);
        server.restart();
        server.restart();
        assert_goes_on(&server, available);
    }
}

#[test]
fn a_crash_of_a_server_that_has_only_other_data() {
    let mut server = Server::start();
    prepare(&mut server.client(), ["SET other 1"]);
    server.restart();
    assert_goes_on(&server, 10);
}

#[test]
fn crashes_with_the_aof_on() {
    for settings in [WITH_AOF, "appendonly yes\nappendfsync no"] {
        let mut server = in_mid_sale(with(settings));
        for available in [6, 5] {
            server.restart();
            assert_goes_on(&server, available);
        }
    }
}

#[test]
fn a_crash_of_an_idle_server_that_syncs_every_second() {
    for threads in [1, 2] {
        let mut server = in_mid_sale(with("appendonly yes").io_threads(threads));
        wait_for_stat(&mut server.client(), "aof_behind", 0);
        server.restart();
        assert_goes_on(&server, 6);
    }
}

#[test]
fn a_crash_in_the_middle_of_a_save_or_a_rewrite() {
    for (settings, command) in [("", "BGSAVE"), (WITH_AOF, "BGSAVE"), (WITH_AOF, "BGREWRITEAOF")] {
        let mut server = in_mid_sale(with(settings));
        prepare(&mut server.client(), ["SAVE", "CONFIG SET rdb-key-save-delay 600000000", command]);
        server.kill_while_saving();
        server.restart();
        assert_goes_on(&server, 6);
    }
}

#[test]
fn a_crash_after_a_rewrite_of_either_kind() {
    for preamble in ["yes", "no"] {
        let mut server = in_mid_sale(with(WITH_AOF).set(format!("aof-use-rdb-preamble {preamble}")));
        for available in [6, 5] {
            assert_eq!(in_background(&mut server.client(), "BGREWRITEAOF"), "ok");
            server.restart();
            assert_goes_on(&server, available);
        }
    }
}

#[test]
fn switching_the_aof_on_and_off_as_redis_advises() {
    let mut server = in_mid_sale(with(WITH_SNAPSHOTS).set("appendfsync always"));
    let mut client = server.client();
    prepare(&mut client, ["CONFIG SET appendonly yes"]);
    wait_until("the AOF is written", || {
        ["scheduled", "in_progress"].map(|it| client.info_int("persistence", &format!("aof_rewrite_{it}")))
            == [0, 0]
    });
    prepare(&mut client, ["SECKILL.DECR s"]);
    server.configure("appendonly yes");
    server.restart();
    assert_goes_on(&server, 5);

    prepare(&mut server.client(), ["CONFIG SET appendonly no"]);
    server.configure("appendonly no");
    server.shut_down("SHUTDOWN");
    server.restart();
    assert_goes_on(&server, 4);
}

#[test]
fn module_load_on_a_running_server() {
    let mut server = Server::builder().without_module().start();
    for _ in 0..2 {
        assert_eq!(server.client().call_args(&["MODULE", "LOAD", module_path().to_str().unwrap()]), "OK");
        assert_goes_on(&server, 10);
        server.restart();
    }
}

#[test]
fn a_folder_that_has_moved_or_a_backup_on_a_new_server() {
    let mut server = in_mid_sale(with(WITH_SNAPSHOTS));
    server.shut_down("SHUTDOWN");
    let (moved, state) = (server.dir().join("moved"), state_file(&server));
    fs::create_dir(&moved).unwrap();
    // As between two disks, which gives the files new inodes and times.
    for file in [server.dir().join("dump.rdb"), state] {
        fs::write(moved.join(file.file_name().unwrap()), fs::read(&file).unwrap()).unwrap();
        fs::remove_file(file).unwrap();
    }
    server.configure("dir moved");
    server.restart();
    assert_goes_on(&server, 6);
    assert_goes_on(&Server::builder().file("dump.rdb", read(&server, "moved/dump.rdb")).start(), 6);
}

#[test]
fn a_state_file_that_is_empty_damaged_or_gone_is_made_again() {
    type Damage = fn(Vec<u8>) -> Option<Vec<u8>>;
    let damages: [Damage; 5] = [
        |_| None,
        |_| Some(Vec::new()),
        |state| Some(state[..9].to_vec()),
        |state| Some(vec![0; state.len()]),
        |state| Some(vec![0xff; state.len()]),
    ];
    for damage in damages {
        let mut server = in_mid_sale(with(WITH_SNAPSHOTS));
        server.shut_down("SHUTDOWN");
        let path = state_file(&server);
        match damage(fs::read(&path).unwrap()) {
            Some(content) => fs::write(path, content).unwrap(),
            None => fs::remove_file(path).unwrap(),
        }
        server.restart();
        assert_goes_on(&server, 6);
        server.restart();
        assert_stopped(&server);
    }
}

#[test]
fn a_state_file_that_cannot_be_written_is_reported() {
    let mut server = in_mid_sale(with(WITH_SNAPSHOTS));
    assert_eq!(server.client().info("seckill", "seckill_state_file"), "ok");
    server.shut_down("SHUTDOWN");
    // A folder in the file's place stops even root, which a folder's mode does not.
    fs::remove_file(state_file(&server)).unwrap();
    fs::create_dir(state_file(&server)).unwrap();
    server.restart();
    assert_goes_on(&server, 6);
    assert_eq!(server.client().info("seckill", "seckill_state_file"), "unwritable");
}

#[test]
fn a_crash_after_flushall() {
    let mut server = in_mid_sale(with(WITH_SNAPSHOTS));
    prepare(&mut server.client(), ["FLUSHALL"]);
    server.restart();
    assert_goes_on(&server, 10);
}

#[test]
fn a_second_crash_after_a_torn_command_was_cut_off_the_aof() {
    let mut server = in_mid_sale(with(WITH_AOF));
    server.kill();
    let name = "appendonlydir/appendonly.aof.1.incr.aof";
    fs::write(server.dir().join(name), [&read(&server, name)[..], b"*3\r\n$3\r\nSET"].concat()).unwrap();
    server.restart();
    prepare(&mut server.client(), [TAKE_STOCK]);
    server.restart();
    assert_goes_on(&server, 6);
}

#[test]
fn a_crash_after_a_save_that_overtook_a_rewrite() {
    let mut server = in_mid_sale(with("rdb-key-save-delay 300000"));
    let mut client = server.client();
    prepare(&mut client, ["BGREWRITEAOF", "SECKILL.DECR s", "CONFIG SET rdb-key-save-delay 0", "SAVE"]);
    wait_until("the child has ended", || client.info_int("persistence", "aof_rewrite_in_progress") == 0);
    server.restart();
    assert_goes_on(&server, 5);
}

#[test]
fn a_reload_long_after_flushall_has_ended_a_stop() {
    let mut server = in_mid_sale(Server::builder());
    server.restart();
    prepare(&mut server.client(), ["FLUSHALL", TAKE_STOCK, "DEBUG RELOAD"]);
    assert_goes_on(&server, 10);
}
