//! `make demo`: a race for stock, a whole sale, a bot against a crowd, a hall and a failover, on throwaway servers.

mod books;
mod bot;
mod failover;
mod hall;
mod race;
mod sale;

use std::panic;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use harness::{Client, Protocol, Server};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

const BUYERS: usize = 200;
const UNITS: i64 = 50;

fn main() -> ExitCode {
    let interrupted = catch_signals();
    let server = Server::start();
    let (port, (product, (major, minor))) = (server.port(), server.version());
    println!("\nStarted {product} {major}.{minor} with the module, on 127.0.0.1:{port}.");

    let pairs = [(); 2].map(|()| [Server::start(), Server::start()]);
    let pair_ports = pairs.each_ref().map(|pair| pair.each_ref().map(Server::port));

    // On a thread of its own, so that this one can remove the servers however the demo ends.
    let demo = thread::spawn(move || {
        [race::run, sale::run, bot::run, hall::run].iter().try_for_each(|act| act(port))?;
        failover::run(pair_ports)
    });
    while !demo.is_finished() && !interrupted.load(SeqCst) {
        thread::sleep(Duration::from_millis(20));
    }
    drop((server, pairs));
    if interrupted.load(SeqCst) {
        eprintln!("\nInterrupted. The servers are stopped and their files are gone.");
        return ExitCode::FAILURE;
    }
    match demo.join() {
        Ok(Ok(())) => {
            println!("\nThe servers and their files are gone. `make run` starts one for redis-cli.");
            ExitCode::SUCCESS
        }
        Ok(Err(failure)) => {
            eprintln!("\nFAILED: {failure}");
            ExitCode::FAILURE
        }
        Err(_already_reported) => ExitCode::FAILURE,
    }
}

/// After a signal, the buyers' broken connections are expected, so their panics are not shown.
fn catch_signals() -> Arc<AtomicBool> {
    let interrupted = Arc::<AtomicBool>::default();
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, interrupted.clone()).expect("the signal can be caught");
    }
    let (is_expected, report) = (interrupted.clone(), panic::take_hook());
    panic::set_hook(Box::new(move |panic| {
        if !is_expected.load(SeqCst) {
            report(panic);
        }
    }));
    interrupted
}

fn connect(port: u16) -> Client {
    Client::connect(port, Protocol::Resp2).expect("the server takes connections")
}
