//! `RESTORE` of payloads that are damaged, forged or from a later release. The server's own checksum is
//! switched off, so that they reach the module.

use harness::{Client, Reply, Server};

/// A `DUMP` ends with the RDB version and a checksum.
const FOOTER_BYTES: usize = 10;
/// It starts with the RDB type, a length marker and the module type's id, whose low bits are the format version.
const PREFIX_BYTES: usize = 10;

struct Restorer {
    client: Client,
    server: Server,
    lock: Vec<u8>,
    sale: Vec<u8>,
    /// Those two, and values with what format 2 added.
    dumps: Vec<Vec<u8>>,
}

impl Restorer {
    fn start() -> Self {
        let server = Server::builder().set("rdbcompression no").set("sanitize-dump-payload yes").start();
        let mut client = server.client();
        let replies = client.pipeline([
            "DEBUG SET-SKIP-CHECKSUM-VALIDATION 1",
            "SECKILL.LOCK lock 600000 TOKEN a",
            "SECKILL.LOCK lock 600000 TOKEN a ENTRY e",
            "SECKILL.CREATE sale 10 LIMIT 5 HOLD 600000 RETAIN 600000 STREAM events",
            "DEL events",
            "SECKILL.DECR sale 2 BUYER b ORDER o1",
            "SECKILL.DECR sale 1 BUYER b HOLD 0",
            "SECKILL.CANCEL sale o2",
            "SECKILL.RESTOCK sale 3 r",
            "SECKILL.MLOCK 2 shared other 600000 TOKEN a SHARED 0 ENTRY e",
            "SECKILL.LOCK shared 600000 TOKEN b SHARED 0",
            "SECKILL.CREATE queue 4 LIMIT 5 LATE 600000 MAXQUEUE 9",
            "SECKILL.BATCH queue HOLD 600000 QUEUE PURCHASES 2 4 b o1 d 2 c o2 d",
            "SECKILL.AMEND queue o1 -1 a NORESTOCK",
            "SECKILL.SETSTOCK queue 3 1",
            "SECKILL.ALTER queue START 4102444800000 DRAW",
            "SECKILL.DECR queue BUYER b ORDER o3 QUEUE",
        ]);
        assert!(!replies.iter().any(Reply::is_error), "{replies:?}");
        let dumps = ["lock", "sale", "shared", "queue"]
            .map(|key| client.call(format!("DUMP {key}")).bytes().to_vec());
        Self { client, server, lock: dumps[0].clone(), sale: dumps[1].clone(), dumps: dumps.into() }
    }

    fn restore(&mut self, dump: &[u8]) -> Reply {
        self.client.call_args(&[&b"RESTORE"[..], b"restored", b"0", dump, b"REPLACE"])
    }

    /// A dump of the same type as `like`, holding one chunk.
    fn forge(like: &[u8], chunk: &[u8]) -> Vec<u8> {
        let (more, string, no_more_and_end) = ([2, 1], [5, 0x80], [2, 0, 0]);
        let length = (chunk.len() as u32).to_be_bytes();
        [
            &like[..PREFIX_BYTES],
            &more,
            &string,
            &length,
            chunk,
            &no_more_and_end,
            &like[like.len() - FOOTER_BYTES..],
        ]
        .concat()
    }

    fn assert_unharmed(&mut self) {
        assert_eq!(self.client.info_int("seckill", "seckill_contained_panics"), 0);
        assert!(self.client.info_int("memory", "used_memory_peak") < 32 << 20);
    }
}

#[test]
fn every_truncation_is_refused() {
    let mut restorer = Restorer::start();
    for dump in restorer.dumps.clone() {
        let (body, footer) = dump.split_at(dump.len() - FOOTER_BYTES);
        for length in PREFIX_BYTES..body.len() {
            // A fixed checksum, since the server reads on into it.
            let cut = [&body[..length], &footer[..2], &[0xff; 8]].concat();
            assert!(restorer.restore(&cut).is_error(), "{length} of {} bytes", body.len());
        }
    }
    assert_eq!(restorer.client.call("EXISTS restored"), "0");
    restorer.assert_unharmed();
}

#[test]
fn every_flipped_bit_is_refused_or_gives_a_sound_value() {
    let mut restorer = Restorer::start();
    let mut refused = 0;
    for dump in restorer.dumps.clone() {
        for bit in 8 * PREFIX_BYTES..8 * (dump.len() - FOOTER_BYTES) {
            let mut flipped = dump.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            if restorer.restore(&flipped).is_error() {
                refused += 1;
                continue;
            }
            let info = restorer.client.call("SECKILL.INFO restored");
            if *info.field("type") == "sale" {
                let [stock, parts @ ..] =
                    ["stock", "available", "held", "sold"].map(|name| info.field(name).int());
                assert!(parts.iter().all(|&part| part >= 0) && stock == parts.iter().sum::<i64>(), "{info}");
            }
            let again = restorer.client.call("DUMP restored");
            assert_eq!(restorer.restore(again.bytes()), "OK");
        }
    }
    assert!(refused > 100);
    restorer.assert_unharmed();
}

#[test]
fn huge_counts_and_broken_invariants_are_refused_with_their_cause() {
    const HUGE: &[u8] = b"\xff\xff\xff\xff\xff\xff\xff\xff\x3f";
    // A new sale with a stock of 5 and no settings, and a sold order `o` of 3 units.
    const SALE: &[u8] = b"\x01\x03\x00\x05\0\0\0\0\0\0\0";
    const ORDER: &[u8] = b"\x05\x01o\x01\x00\x03\x01\x00";
    const LOCK: &[u8] = b"\x01\x01\x00\x01t\x07\x00";
    let sales: [(&[&[u8]], &str); 10] = [
        (&[SALE, ORDER, b"\x05\x01p\x01\x00\x03\x01\x00"], "more is taken than is in stock"),
        (&[SALE, ORDER, b"\x05\x01o\x01\x00\x01\x01\x00"], "an order is there twice"),
        (&[SALE, ORDER, b"\x06\x01o\x00\x01"], "an order cannot move to that state"),
        (&[SALE, ORDER, b"\x02\x01r\x05\x01"], "a restock is out of range"),
        (&[SALE, b"\x0b", HUGE], "more events are sent than are queued"),
        (&[SALE, b"\x05", HUGE], "it is cut short"),
        (&[SALE, b"\x63"], "an effect is unknown"),
        (&[b"\x01\x03\x00", HUGE], "a quantity is out of range"),
        (&[b"\x01\x03\x00\x05\x00\x09\x08\0\0\0\0"], "a sale ends before it starts"),
        (&[LOCK], "its parts are out of order"),
    ];
    let locks: [(&[&[u8]], &str); 2] =
        [(&[LOCK, b"\x02\x00"], "an entry cannot be left"), (&[b"\x01\x01\x00\x00"], "an id is empty")];

    let mut restorer = Restorer::start();
    let (lock, sale) = (restorer.lock.clone(), restorer.sale.clone());
    assert_eq!(restorer.restore(&Restorer::forge(&lock, LOCK)), "OK");
    assert_eq!(restorer.restore(&Restorer::forge(&sale, &[SALE, ORDER].concat())), "OK");
    for (like, cases) in [(&sale, &sales[..]), (&lock, &locks[..])] {
        for (parts, cause) in cases {
            assert!(restorer.restore(&Restorer::forge(like, &parts.concat())).is_error(), "{cause}");
            assert!(restorer.server.log().contains(cause), "{cause}");
        }
    }
    assert_eq!(*restorer.client.call("SECKILL.INFO restored").field("available"), "2");
    restorer.assert_unharmed();
}

#[test]
fn a_newer_format_is_refused_and_the_log_says_so() {
    let mut restorer = Restorer::start();
    let mut newer_type = restorer.sale.clone();
    newer_type[PREFIX_BYTES - 1] += 1;
    let newer_chunk = Restorer::forge(&restorer.sale, b"\x04\x03\x00\x05\0\0\0\0\0\0\0");
    for dump in [newer_type, newer_chunk] {
        assert!(restorer.restore(&dump).is_error());
    }
    assert_eq!(restorer.server.log().matches("from a newer seckill").count(), 2);
    restorer.assert_unharmed();
}

/// A dump of the same type as `like`, whose fence is 2^52.
pub fn lock_from_the_future(like: &[u8]) -> Vec<u8> {
    Restorer::forge(like, b"\x01\x01\x00\x01t\x80\x80\x80\x80\x80\x80\x80\x08\x00")
}

/// The same as the clock stepping back after a grant.
#[test]
fn fences_rise_above_one_from_the_future() {
    let mut restorer = Restorer::start();
    let future = lock_from_the_future(&restorer.lock);
    assert_eq!(restorer.restore(&future), "OK");
    let fences = ["a", "b"].map(|key| restorer.client.call(format!("SECKILL.LOCK {key} 1000"))[1].int());
    assert_eq!(fences, [(1 << 52) + 1, (1 << 52) + 2]);
}
