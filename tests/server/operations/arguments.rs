//! Mistakes are errors that name the argument and change nothing; anything else is taken as it is.

use crate::support::{Pair, play_every_way};

const KEYS: &str =
    "SECKILL.LOCK l 600000 TOKEN a ; SET counter 9 ; SECKILL.CREATE s 9 ; SECKILL.DECR s ORDER o HOLD 600000";

const NOT_NUMBERS: &str = r"'' x 1.5 1e3 0x10 +1 \x201 1\x20 1\x00 \xff\xfe %s%n 一 \x0d\x0a+OK <100000>
                            9223372036854775808 -9223372036854775808";

/// Tries each of `values` in place of the `?` in each command, whose error must have the words beside it.
fn assert_rejected(commands: &[(&str, &str)], values: &str) {
    let mut pair = Pair::start();
    pair.play(KEYS);
    for (command, words) in commands {
        for value in values.split_whitespace() {
            pair.play(&format!("SECKILL.{} ~> ERR {words}", command.replace('?', value)));
        }
    }
}

const POSITIVE_DURATIONS: [(&str, &str); 11] = [
    ("LOCK free ?", "ttl"),
    ("LOCK l ? TOKEN a", "ttl"),
    ("RENEW l a ?", "ttl"),
    ("LOCK free 1000 WATCHDOG ?", "WATCHDOG"),
    ("RENEW l a 900000 WATCHDOG ?", "WATCHDOG"),
    ("EXTEND s o ?", "ms"),
    ("MEXTEND 1 s o ?", "ms"),
    ("MLOCK 2 free l ? TOKEN a", "ttl"),
    ("MRENEW 1 l a ?", "ttl"),
    ("MLOCK 1 free 1000 WATCHDOG ?", "WATCHDOG"),
    ("MRENEW 1 l a 900000 WATCHDOG ?", "WATCHDOG"),
];

const QUANTITIES: [(&str, &str); 6] = [
    ("DECR counter ?", "quantity"),
    ("DECR s ? ORDER new", "quantity"),
    ("DECR missing ?", "quantity"),
    ("MDECR 2 s counter 1 ?", "quantity"),
    ("BATCH s PURCHASES 2 1 b p d ? b q d", "quantity"),
    ("SETSTOCK s 1 ?", "version"),
];

const DELTAS: [(&str, &str); 3] =
    [("RESTOCK s ? r", "delta"), ("AMEND s o ? a", "delta"), ("MAMEND 2 s missing o 1 ? a", "delta")];

const COUNTS: [(&str, &str); 10] = [
    ("MDECR ? s 1", "numkeys"),
    ("MCONFIRM ? s o", "numkeys"),
    ("MCANCEL ? s o", "numkeys"),
    ("MREFUND ? s o", "numkeys"),
    ("MEXTEND ? s o 1", "numkeys"),
    ("MAMEND ? s o 1 a", "numkeys"),
    ("MLOCK ? free 1", "numkeys"),
    ("MUNLOCK ? l a", "numkeys"),
    ("MRENEW ? l a 1", "numkeys"),
    ("BATCH s PURCHASES ? 1 b p d", "count"),
];

#[test]
fn durations_are_milliseconds_up_to_ten_years() {
    let others = [
        ("LOCK free 1000 BLOCK ?", "BLOCK"),
        ("DECR s ORDER new HOLD ?", "HOLD"),
        ("MDECR 1 s 1 ORDER new HOLD ?", "HOLD"),
        ("CREATE new 1 STREAM out HOLD ?", "HOLD"),
        ("ALTER s PAUSE RETAIN ?", "RETAIN"),
        ("ALTER s PAUSE LATE ?", "LATE"),
        ("BATCH s HOLD ? PURCHASES 1 1 b p d", "HOLD"),
        ("MLOCK 1 free 1000 BLOCK ?", "BLOCK"),
        ("UNLOCK l a KEEP ?", "KEEP"),
        ("MUNLOCK 1 l a KEEP ?", "KEEP"),
    ];
    assert_rejected(
        &[&POSITIVE_DURATIONS[..], &others].concat(),
        &format!("{NOT_NUMBERS} -1 315360000001 9223372036854775807"),
    );
    play_every_way(
        "SECKILL.LOCK l 315360000000 BLOCK 315360000000 => [_ _]
         SECKILL.CREATE s 1 HOLD 315360000000 RETAIN 315360000000 => 1
         SECKILL.DECR s ORDER o => [OK 0 1]
         SECKILL.EXTEND s o 315360000000 => [OK _]",
    );
}

#[test]
fn amounts_are_whole_numbers_below_two_to_the_53() {
    let others = [
        ("CREATE new ?", "stock"),
        ("ALTER s LIMIT ?", "LIMIT"),
        ("ALTER s MAXQUEUE ?", "MAXQUEUE"),
        ("SETSTOCK s ? 1", "total"),
        ("LOCK free 1 SHARED ?", "SHARED"),
        ("MLOCK 1 free 1 SHARED ?", "SHARED"),
    ];
    assert_rejected(
        &[&QUANTITIES[..], &DELTAS, &COUNTS, &others].concat(),
        &format!("{NOT_NUMBERS} 9007199254740992 -9007199254740992"),
    );
    assert_rejected(&[&QUANTITIES[..], &COUNTS, &others].concat(), "-1");
    assert_rejected(
        &[("SCAN s ?", "cursor"), ("SCAN s 0 COUNT ?", "COUNT"), ("SCAN s 0 STATE ?", "STATE")],
        r"'' x -1 1.5 \xff",
    );
}

#[test]
fn zero_is_an_error_where_it_would_mean_nothing() {
    let others = [("SCAN s 0 COUNT ?", "COUNT")];
    assert_rejected(&[&POSITIVE_DURATIONS[..], &QUANTITIES, &DELTAS, &COUNTS, &others].concat(), "0");
}

#[test]
fn a_bad_time_is_told_why() {
    assert_rejected(
        &[("CREATE new 1 START ?", "START seconds"), ("ALTER s END ?", "END seconds")],
        "1 1794326400 99999999999",
    );
    assert_rejected(&[("ALTER s START ?", "START 9999")], "253402300800000 1794326400000000");
    assert_rejected(
        &[("ALTER s END ?", "END offset")],
        r"2026-11-11T00:00:00 2026-11-11\x2000:00:00 2026-11-11",
    );
    let dates =
        "2026-02-30T00:00:00Z 2026-11-11T25:00:00Z 1969-12-31T00:00:00Z 1970-01-01T00:00:00Z tomorrow -1";
    assert_rejected(&[("ALTER s START ?", "START")], &format!("{NOT_NUMBERS} {dates}"));
}

#[test]
fn tokens_names_and_ids_are_1_to_256_bytes() {
    let commands = [
        ("LOCK free 1000 TOKEN ?", "token"),
        ("UNLOCK l ?", "token"),
        ("RENEW l ? 1000", "token"),
        ("DECR counter LOCK l ?", "token"),
        ("LOCK l 1000 TOKEN a ENTRY ?", "ENTRY"),
        ("UNLOCK l a ENTRY ?", "ENTRY"),
        ("DECR s BUYER ?", "BUYER"),
        ("DECR s ORDER ?", "ORDER"),
        ("MDECR 1 s 1 BUYER ?", "BUYER"),
        ("MDECR 1 s 1 ORDER ?", "ORDER"),
        ("RESTOCK s 1 ?", "id"),
        ("CONFIRM s ?", "order"),
        ("CANCEL s ?", "order"),
        ("REFUND s ?", "order"),
        ("EXTEND s ? 1000", "order"),
        ("ORDER s ?", "order"),
        ("BUYER s ?", "id"),
        ("MCONFIRM 1 s ?", "order"),
        ("MCANCEL 1 s ?", "order"),
        ("MREFUND 1 s ?", "order"),
        ("MEXTEND 1 s ? 1000", "order"),
        ("AMEND s ? 1 a", "order"),
        ("AMEND s o 1 ?", "id"),
        ("MAMEND 1 s ? 1 a", "order"),
        ("MAMEND 1 s o 1 ?", "id"),
        ("MLOCK 1 free 1000 TOKEN ?", "token"),
        ("MUNLOCK 1 l ?", "token"),
        ("MRENEW 1 l ? 1000", "token"),
        ("MLOCK 1 l 1000 TOKEN a ENTRY ?", "ENTRY"),
        ("MUNLOCK 1 l a ENTRY ?", "ENTRY"),
    ];
    assert_rejected(&commands, "'' <257> <1000000>");
}

#[test]
fn data_is_1_to_1024_bytes() {
    assert_rejected(
        &[("DECR s ORDER p DATA ?", "DATA"), ("MDECR 1 s 1 DATA ?", "DATA")],
        "'' <1025> <1000000>",
    );
}

#[test]
fn keys_tokens_and_ids_are_binary_safe() {
    let mut transcript = String::new();
    for id in [r"\x00", r"a\x00b", r"\xff\xfe\x0d\x0a", "%s%n一", "<256>", "TOKEN", "'007'"] {
        transcript += &format!(
            "SECKILL.LOCK {id} 600000 TOKEN {id} ENTRY {id} => [{id} _]
             replica: SECKILL.INFO {id} => {{token {id}}}
             SECKILL.UNLOCK {id} a ENTRY {id} ~> 0
             SECKILL.UNLOCK {id} {id} ENTRY {id} => 1
             SECKILL.MLOCK 1 {id} 600000 TOKEN {id} ENTRY {id} SHARED 0 => [{id} _]
             SECKILL.MUNLOCK 1 {id} {id} ENTRY {id} => 1
             SECKILL.CREATE {id} 1 STREAM out\\x00\\xff => 1
             SECKILL.DECR {id} BUYER {id} ORDER {id} => [OK 0 1]
             SECKILL.MDECR 1 {id} 1 ~> [SOLDOUT {id} 0]
             SECKILL.RESTOCK {id} 1 {id} => [OK 1 1]
             replica: SECKILL.BUYER {id} {id} => {{orders [{{order {id} buyer {id}}}]}}
             XREVRANGE out\\x00\\xff + - COUNT 1 => [[_ {{sale {id} order {id} buyer {id}}}]]
             SECKILL.BATCH {id} QUEUE PURCHASES 1  2 {id} queued {id} => [[QUEUED 1 0]]
             SECKILL.MAMEND 1 {id} {id} -1 {id} => [OK nil 1]
             SECKILL.AMEND {id} {id} -1 {id} => [OK 0 0]
             SECKILL.MCONFIRM 1 {id} {id} ~> [REFUNDED {id} 0]
             replica: SECKILL.ORDER {id} queued => {{state sold buyer {id} data {id}}}\n"
        );
    }
    play_every_way(&transcript);
}

#[test]
fn keys_may_be_empty_or_huge() {
    for key in ["''", "<1000000>"] {
        Pair::start().play(&format!(
            "SECKILL.LOCK {key} 600000 TOKEN a WATCHDOG 600000
             b: block SECKILL.LOCK {key} 1 TOKEN b BLOCK 0
             DEL {key}
             b: read => [b _]
             EXISTS {key} ..> 0
             SECKILL.CREATE {key} 1 STREAM <999999> ; SECKILL.DECR {key} ORDER o HOLD 1
             XLEN <999999> ..> 2
             DEBUG RELOAD"
        ));
    }
}

#[test]
fn keywords_take_any_case_and_order() {
    play_every_way(
        "SECKILL.lock l 600000 entry e bLoCk 5 token a => [a _]
         SECKILL.Create s 9 pause retain 600000 Limit 3 => 1
         SECKILL.ALTER s hold 600000 resume => OK
         SECKILL.DECR s lock l a hold 0 order BUYER buyer ORDER => [OK 8 1]
         SECKILL.MDECR 1 s 2 order p Buyer b => [OK nil 2]
         SECKILL.SCAN s 0 state SOLD count 5 => ['0' [{order BUYER buyer ORDER}]]
         SECKILL.UNLOCK l a keep 0 Entry e => 1
         SECKILL.mlock 1 l 600000 shared 1 token SHARED => [SHARED _]
         SECKILL.ALTER s maxQueue 5 late 600000 => OK
         SECKILL.DECR s queue data QUEUE order DATA buyer b => [OK 5 1]
         SECKILL.AMEND s DATA -1 NORESTOCK noRestock => [OK 0 1]
         SECKILL.INFO s => {lost 1 late 600000 maxqueue 5}",
    );
}

#[test]
fn a_repeated_unknown_or_unfinished_keyword_is_an_error() {
    let options = [
        ("LOCK free 1000", "TOKEN t,BLOCK 1,WATCHDOG 1,ENTRY e,SHARED 1"),
        ("MLOCK 1 free 1000", "TOKEN t,BLOCK 1,WATCHDOG 1,ENTRY e,SHARED 1"),
        ("UNLOCK l a", "ENTRY e,KEEP 1"),
        ("MUNLOCK 1 l a", "ENTRY e,KEEP 1"),
        ("MRENEW 1 l a 900000", "WATCHDOG 1"),
        ("RENEW l a 900000", "WATCHDOG 1"),
        ("DECR s 1", "BUYER b,ORDER p,HOLD 0,LOCK l a,DATA d"),
        ("MDECR 1 s 1", "BUYER b,ORDER p,HOLD 0,DATA d"),
        ("CREATE new 1", "LIMIT 1,START 0,END 0,HOLD 1,RETAIN 1,STREAM out,LATE 1,MAXQUEUE 1"),
        ("ALTER s PAUSE", "LIMIT 1,START 0,END 0,HOLD 1,RETAIN 1,STREAM out,LATE 1,MAXQUEUE 1"),
        ("SCAN s 0", "COUNT 1,STATE held"),
    ];
    let mut transcript = format!(
        "{KEYS}
        SECKILL.ALTER s PAUSE pause ~> ERR PAUSE
        SECKILL.ALTER s PAUSE RESUME ~> ERR RESUME
        SECKILL.ALTER s LIMIT 1 START 4102444800000 DRAW draw ~> ERR DRAW
        SECKILL.DECR s ORDER p QUEUE queue ~> ERR QUEUE
        SECKILL.BATCH s QUEUE queue PURCHASES 1 1 b p d ~> ERR QUEUE
        SECKILL.BATCH s HOLD 1 hold 1 PURCHASES 1 1 b p d ~> ERR HOLD
        SECKILL.REFUND s o NORESTOCK norestock ~> ERR
        SECKILL.REFUND s o NORESTOC ~> ERR
        SECKILL.REFUND s o xNORESTOCK ~> ERR
        SECKILL.MAMEND 1 s o -1 a NORESTOCK norestock ~> ERR
        SECKILL.CANCEL s o NORESTOCK ~> ERR
        SECKILL.MCANCEL 1 s o NORESTOCK ~> ERR
    "
    );
    for (command, options) in options {
        transcript += &format!("SECKILL.{command} bogus 1 ~> ERR bogus\n");
        for strange in ["''", r"\xff\x00\x0d\x0a-ERR", "一%s%n", "<1000000>"] {
            transcript += &format!("SECKILL.{command} {strange} ~> ERR\n");
        }
        for option in options.split(',') {
            let (keyword, unfinished) =
                (option.split_once(' ').unwrap().0, option.rsplit_once(' ').unwrap().0);
            transcript += &format!("SECKILL.{command} {option} {} ~> ERR {keyword}\n", option.to_lowercase());
            transcript += &format!("SECKILL.{command} {unfinished} ~> ERR\n");
        }
    }
    play_every_way(&transcript);
}

/// Each command but `STOCK`, which takes any keys, in its shortest form, with the kinds of key that it takes.
const SHORTEST: [(&str, &str); 27] = [
    ("LOCK ? 1000", "l counter"),
    ("UNLOCK ? a", "l counter"),
    ("RENEW ? a 1000", "l counter"),
    ("DECR ?", "s counter"),
    ("MDECR 1 ? 1", "s counter"),
    ("CREATE ? 1", "s"),
    ("ALTER ? PAUSE", "s"),
    ("RESTOCK ? 1 r", "s"),
    ("CONFIRM ? o", "s"),
    ("CANCEL ? o", "s"),
    ("REFUND ? o", "s"),
    ("EXTEND ? o 1000", "s"),
    ("INFO ?", "l s"),
    ("ORDER ? o", "s"),
    ("BUYER ? b", "s"),
    ("SCAN ? 0", "s"),
    ("BATCH ? PURCHASES 1 1 '' '' ''", "s counter"),
    ("MCONFIRM 1 ? o", "s"),
    ("MCANCEL 1 ? o", "s"),
    ("MREFUND 1 ? o", "s"),
    ("MEXTEND 1 ? o 1000", "s"),
    ("AMEND ? o 1 a", "s"),
    ("MAMEND 1 ? o 1 a", "s"),
    ("SETSTOCK ? 1 1", "s"),
    ("MLOCK 1 ? 1000", "l counter"),
    ("MUNLOCK 1 ? a", "l counter"),
    ("MRENEW 1 ? a 1000", "l counter"),
];

#[test]
fn too_few_or_too_many_arguments_are_an_error() {
    let mut pair = Pair::start();
    pair.play(KEYS);
    for (command, keys) in SHORTEST {
        let command = command.replace('?', &keys[..1]);
        pair.play(&format!("SECKILL.{command} {} ~> ERR", "extra ".repeat(1000)));
        for (cut, _) in command.match_indices(' ') {
            pair.play(&format!("SECKILL.{} ~> ERR", &command[..cut]));
        }
    }
}

#[test]
fn a_key_of_another_type_is_an_error() {
    let mut transcript = format!(
        "{KEYS} ; HSET hash a 1 ; RPUSH list 1 ; XADD stream * a 1
        GET l ~> WRONGTYPE
        DECR s ~> WRONGTYPE
    "
    );
    for (command, right_keys) in
        SHORTEST.into_iter().chain([("DECR counter LOCK ? a", "l counter"), ("DECR s LOCK ? a", "l counter")])
    {
        for key in ["l", "counter", "s", "hash", "list", "stream"] {
            if right_keys.split(' ').all(|right| right != key) {
                transcript += &format!("SECKILL.{} ~> WRONGTYPE\n", command.replace('?', key));
            }
        }
    }
    play_every_way(&transcript);
}
