//! Measures the libraries beside Lua. Usage: bench-clients ROUND-MS [NAME]...
//!
//! With no names it measures them all, and writes the table into docs/clients.md.

use std::time::Instant;
use std::{env, fs};

use conformance::{Driver, Library};
use harness::{Client, Server, project_root};
use serde_json::json;

/// Each with its title, and whether its callers are futures where they could be threads.
const DRIVERS: [(&str, &str, bool); 6] = [
    ("Java, futures", "java/driver", true),
    ("Java, threads", "java/driver", false),
    ("Go", "go/driver", false),
    ("Node", "node/driver", false),
    ("Python, asyncio", "python/driver-asyncio", false),
    ("Python, threads", "python/driver-sync", false),
];
const HEADING: &str = "| library | sales | paid orders a second | Lua's | times | server µs each | Lua's | times |\n\
                       | --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |\n";
const CALLERS: usize = 200;
/// After one more that warms up.
const ROUNDS: usize = 3;
const STOCK: i64 = 1_000_000_000;
/// The scripts of `make bench` take three keys. A driver sends only the sale's, and the order's id.
const SCRIPTS: [(&str, &str); 2] = [("purchase", "{ '1', ARGV[1], ARGV[1] }"), ("confirm", "ARGV")];
const SCRIPT_KEYS: &str = "{ KEYS[1], KEYS[1] .. ':events', KEYS[1] .. ':holds' }";

struct Load {
    sales: Vec<String>,
    ms: u64,
    is_async: bool,
}

#[derive(Clone, Copy)]
struct Figures {
    per_second: f64,
    server_micros: f64,
}

fn main() {
    let mut arguments = env::args().skip(1);
    let ms = arguments.next().and_then(|ms| ms.parse().ok()).expect("a round's milliseconds come first");
    let names: Vec<_> = arguments.collect();
    let mut table = HEADING.to_owned();
    print!("{table}");
    for (title, program, is_async) in DRIVERS {
        if !names.is_empty() && !names.iter().any(|name| program.starts_with(name)) {
            continue;
        }
        let driver = Driver::start(program, "bench");
        for count in [1, CALLERS] {
            let sales = (0..count).map(|number| format!("sale{number}")).collect();
            let [ours, lua] = compare(&driver, &Load { sales, ms, is_async });
            let row = format!(
                "| {title} | {count} | {} | {} | {:.1} | {:.1} | {:.1} | {:.1} |\n",
                thousands(ours.per_second),
                thousands(lua.per_second),
                ours.per_second / lua.per_second,
                ours.server_micros,
                lua.server_micros,
                lua.server_micros / ours.server_micros,
            );
            print!("{row}");
            table += &row;
        }
    }
    if names.is_empty() {
        publish(&table);
    }
}

fn publish(table: &str) {
    let (opening, closing) = ("<!-- speed -->\n", "<!-- /speed -->");
    let path = project_root().join("docs/clients.md");
    let mut page = fs::read_to_string(&path).expect("the page is there");
    let [start, end] = [opening, closing].map(|marker| page.find(marker).expect("the page has its markers"));
    page.replace_range(start + opening.len()..end, table);
    fs::write(path, page).expect("the page is writable");
}

/// The medians of the library and of the scripts, which take turns.
fn compare(driver: &Driver, load: &Load) -> [Figures; 2] {
    // A rewrite of the AOF would slow down whichever round it fell in.
    let builder = Server::builder().set("appendonly yes").set("auto-aof-rewrite-percentage 0");
    let server = builder.clone().start();
    let replica = builder.set(format!("replicaof 127.0.0.1 {}", server.port())).start();
    let mut raw = server.client();
    let scripts = SCRIPTS.map(|(name, arguments)| {
        let path = project_root().join(format!("benches/lua/{name}.lua"));
        let body = fs::read_to_string(path).expect("the script is there");
        let script = format!("local KEYS, ARGV = {SCRIPT_KEYS}, {arguments}\n{body}");
        raw.call_args(&["SCRIPT", "LOAD", &script]).text()
    });
    // `WAIT` blocks its connection, so a client that has a pool gets one for each caller.
    let library = driver.connect(
        json!({"topology": "single", "port": server.port(), "resp": 3, "deadline": 30_000, "pool": CALLERS}),
    );
    let mut round = |scripts| {
        assert_eq!(raw.call("FLUSHALL SYNC"), "OK");
        server.wait_for_replica(&replica);
        measure(&library, &mut raw, load, scripts)
    };
    let rounds: Vec<_> = (0..=ROUNDS).map(|_| [round(None), round(Some(&scripts))]).collect();
    [0, 1].map(|way| Figures {
        per_second: median(rounds[1..].iter().map(|round| round[way].per_second)),
        server_micros: median(rounds[1..].iter().map(|round| round[way].server_micros)),
    })
}

fn measure(library: &Library, raw: &mut Client, load: &Load, scripts: Option<&[String; 2]>) -> Figures {
    let mut request =
        json!({"keys": load.sales, "callers": CALLERS, "ms": load.ms, "prefix": "o", "async": load.is_async});
    if let Some(scripts) = scripts {
        request["scripts"] = json!(scripts);
    }
    for sale in &load.sales {
        let created = raw.call(match scripts {
            Some(_) => format!("HSET {sale} available {STOCK} limit 2"),
            None => format!("SECKILL.CREATE {sale} {STOCK} LIMIT 2 HOLD 900000 STREAM {sale}:events"),
        });
        assert!(!created.is_error(), "{created}");
    }

    let (start, busy_before) = (Instant::now(), busy_seconds(raw));
    let orders = library.call("load", request).as_i64().expect("the result is a count");
    let (seconds, busy) = (start.elapsed().as_secs_f64(), busy_seconds(raw) - busy_before);

    assert_eq!(raw.info_int("seckill", "seckill_replicas_in_step"), 1, "the replica was waited for");
    let (mut sold, mut events) = (0, 0);
    for sale in &load.sales {
        sold += match scripts {
            Some(_) => {
                let available = raw.call(format!("HGET {sale} available")).text();
                STOCK
                    - available.parse::<i64>().expect("a count")
                    - raw.call(format!("ZCARD {sale}:holds")).int()
            }
            None => raw.call(format!("SECKILL.INFO {sale}")).field("sold").int(),
        };
        events += raw.call(format!("XLEN {sale}:events")).int();
    }
    assert_eq!((sold, events), (orders, 2 * orders), "each order sold one unit, with two events");
    Figures { per_second: orders as f64 / seconds, server_micros: busy * 1e6 / orders as f64 }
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
