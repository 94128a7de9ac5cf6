//! Prints the table of docs/clients.md. Usage: bench-clients ROUND-MS [NAME]...

use std::time::Instant;
use std::{env, fs};

use conformance::{Driver, Library};
use harness::{Client, Server, project_root};
use serde_json::{Value, json};

/// Each with its title, and whether its callers are futures where they could be threads.
const DRIVERS: [(&str, &str, bool); 6] = [
    ("Java, futures", "java/driver", true),
    ("Java, threads", "java/driver", false),
    ("Go", "go/driver", false),
    ("Node", "node/driver", false),
    ("Python, asyncio", "python/driver-asyncio", false),
    ("Python, threads", "python/driver-sync", false),
];
const CALLERS: usize = 200;
/// After one more that warms up.
const ROUNDS: usize = 3;
const STOCK: i64 = 1_000_000_000;

#[derive(Clone, Copy)]
struct Figures {
    per_second: f64,
    server_micros: f64,
}

fn main() {
    let mut arguments = env::args().skip(1);
    let round_ms: u64 =
        arguments.next().and_then(|ms| ms.parse().ok()).expect("a round's milliseconds come first");
    let names: Vec<_> = arguments.collect();
    println!(
        "| library | replicas waited for | purchases a second | Lua's | times | server µs each | Lua's | times |"
    );
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |");
    for (title, program, is_async) in DRIVERS {
        if !names.is_empty() && !names.iter().any(|name| program.split(['/', '-']).any(|part| part == name)) {
            continue;
        }
        let driver = Driver::start(program, "bench");
        let load =
            json!({"key": "sale", "callers": CALLERS, "ms": round_ms, "prefix": "o", "async": is_async});
        let mut client = json!({"topology": "single", "resp": 3, "deadline": 30_000});
        // redis-py's default pool fails the script's callers once 100 connections are in use.
        if program.starts_with("python") {
            client["pool"] = CALLERS.into();
        }
        for replicas in [0, 1] {
            let [ours, lua] = compare(&driver, &client, replicas, &load);
            println!(
                "| {title} | {replicas} | {} | {} | {:.1} | {:.2} | {:.1} | {:.1} |",
                thousands(ours.per_second),
                thousands(lua.per_second),
                ours.per_second / lua.per_second,
                ours.server_micros,
                lua.server_micros,
                lua.server_micros / ours.server_micros,
            );
        }
    }
}

/// The medians of the library and of the script, which take turns.
fn compare(driver: &Driver, client: &Value, replicas: usize, load: &Value) -> [Figures; 2] {
    let server = Server::start();
    let replicas: Vec<_> = (0..replicas).map(|_| server.start_replica()).collect();
    let mut raw = server.client();
    assert_eq!(raw.call(format!("CONFIG SET seckill.wait-replicas {}", replicas.len())), "OK");
    let script = fs::read(project_root().join("benches/lua/purchase.lua")).expect("the script is there");
    let sha = raw.call_args(&[b"SCRIPT".as_slice(), b"LOAD", &script]).text();
    let mut client = client.clone();
    client["port"] = server.port().into();
    let library = driver.connect(client);
    let mut round = |sha| {
        assert_eq!(raw.call("FLUSHALL SYNC"), "OK");
        replicas.iter().for_each(|replica| server.wait_for_replica(replica));
        measure(&library, &mut raw, sha, replicas.len(), load.clone())
    };
    let rounds: Vec<_> = (0..=ROUNDS).map(|_| [round(None), round(Some(&sha))]).collect();
    [0, 1].map(|way| Figures {
        per_second: median(rounds[1..].iter().map(|round| round[way].per_second)),
        server_micros: median(rounds[1..].iter().map(|round| round[way].server_micros)),
    })
}

fn measure(
    library: &Library,
    raw: &mut Client,
    sha: Option<&str>,
    replicas: usize,
    mut load: Value,
) -> Figures {
    let created = match sha {
        Some(sha) => {
            load["sha"] = sha.into();
            if replicas > 0 {
                load["replicas"] = replicas.into();
            }
            raw.call(format!("HSET sale available {STOCK} limit 2"))
        }
        None => raw.call(format!("SECKILL.CREATE sale {STOCK} LIMIT 2")),
    };
    assert!(!created.is_error(), "{created}");

    let (start, busy_before) = (Instant::now(), busy_seconds(raw));
    let purchases = library.call("load", load).as_i64().expect("the result is a count");
    let (seconds, busy) = (start.elapsed().as_secs_f64(), busy_seconds(raw) - busy_before);

    let available = match sha {
        Some(_) => raw.call("HGET sale available").to_string(),
        None => raw.call("SECKILL.INFO sale").field("available").to_string(),
    };
    assert_eq!(available, (STOCK - purchases).to_string(), "each purchase took one unit");
    Figures { per_second: purchases as f64 / seconds, server_micros: busy * 1e6 / purchases as f64 }
}

/// The processor time of the server's process, in user code and in the kernel.
fn busy_seconds(raw: &mut Client) -> f64 {
    let seconds = |field| raw.info("cpu", field).parse::<f64>().expect("the field is a number");
    ["used_cpu_user", "used_cpu_sys"].map(seconds).iter().sum()
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn thousands(value: f64) -> String {
    match value.round() as u64 {
        whole @ ..1000 => whole.to_string(),
        whole => format!("{},{:03}", thousands((whole / 1000) as f64), whole % 1000),
    }
}
