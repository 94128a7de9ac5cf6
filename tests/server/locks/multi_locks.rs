//! `MLOCK`, `MUNLOCK` and `MRENEW`.

use crate::support::{Pair, play, play_every_way};

#[test]
fn several_locks_are_taken_together_or_not_at_all() {
    play_every_way(
        "SECKILL.MLOCK 2 a b 600000 => [$token $fence]
         PEXPIRETIME a => $end
         replica: SECKILL.INFO a ; SECKILL.INFO b ; PEXPIRETIME b \
             => [{token $token fence $fence} {token $token fence $fence mode exclusive} $end]
         SECKILL.MLOCK 2 b a 1 TOKEN $token => [$token $fence]
         PEXPIRETIME b => $end
         SECKILL.MLOCK 3 c b d 600000 TOKEN other ~> nil
         SECKILL.MUNLOCK 2 a b other ~> 0
         SECKILL.UNLOCK a $token => 1
         SECKILL.MUNLOCK 3 a b c $token => 1
         SECKILL.MUNLOCK 3 a b c $token ~> 0
         DBSIZE => 0",
    );
}

#[test]
fn new_grants_share_one_fence_and_the_reply_has_the_tokens_highest() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.LOCK a 600000 TOKEN t => [t $first]
         SECKILL.LOCK b 600000 TOKEN t => [t $second]
         SECKILL.MLOCK 2 b a 600000 TOKEN t => [t $second]
         SECKILL.LOCK busy 600000 TOKEN other
         SECKILL.MLOCK 2 a busy 900000 TOKEN t ENTRY e ~> nil
         SECKILL.MLOCK 3 c a d 900000 TOKEN t => [t $third]
         SECKILL.INFO a ; SECKILL.INFO c ; SECKILL.INFO d \
             => [{fence $first ttl 800000..900000} {fence $third} {fence $third}]",
    );
    assert!(["first", "second", "third"].map(|name| pair.number(name)).is_sorted_by(|a, b| a < b));
}

#[test]
fn entry_and_shared_apply_to_every_key() {
    play_every_way(
        "SECKILL.LOCK b 600000 TOKEN first SHARED 0
         SECKILL.MLOCK 2 a b 600000 TOKEN t ~> nil
         SECKILL.MLOCK 2 a b 600000 TOKEN t SHARED 1 ~> nil
         SECKILL.MLOCK 2 a b 600000 TOKEN t SHARED 2 ENTRY outer => [t $fence]
         SECKILL.MLOCK 2 a b 600000 TOKEN t SHARED 2 ENTRY inner => [t $fence]
         SECKILL.MLOCK 2 c b 600000 TOKEN t ENTRY inner ~> ERR
         SECKILL.INFO a ; SECKILL.INFO b => [{entries 2 mode shared holders 1} {token first holders 2}]
         SECKILL.MUNLOCK 2 a b t ~> 0
         SECKILL.MUNLOCK 2 a b t ENTRY outer => 2
         SECKILL.MUNLOCK 2 a b t ENTRY inner => 2
         EXISTS a ; SECKILL.INFO b => [0 {holders 1}]",
    );
}

#[test]
fn mrenew_renews_every_key_or_none() {
    play_every_way(
        "SECKILL.LOCK a 600000 TOKEN t ; SECKILL.LOCK b 900000 TOKEN t SHARED 0 ; SECKILL.LOCK busy 600000
         PEXPIRETIME b => $end
         SECKILL.MRENEW 3 a b free t 1000000 ~> 0
         SECKILL.MRENEW 3 a busy b t 1000000 ~> 0
         SECKILL.MRENEW 2 a b t 800000 => 1
         replica: PTTL a ; PEXPIRETIME b => [700000..800000 $end]",
    );
}

#[test]
fn a_plain_lock_among_the_keys_stays_plain() {
    play_every_way(
        "SET plain t PX 600000
         SECKILL.MLOCK 2 a plain 600000 TOKEN other ~> nil
         SECKILL.MLOCK 2 a plain 600000 TOKEN t ENTRY e ~> ERR ENTRY
         SECKILL.MLOCK 2 a plain 600000 TOKEN t SHARED 0 ~> ERR SHARED
         SECKILL.MLOCK 1 plain 600000 TOKEN t => [t 0]
         SECKILL.MLOCK 2 a plain 700000 TOKEN t => [t $fence]
         SECKILL.INFO a => {fence $fence}
         SECKILL.MRENEW 2 plain a t 900000 => 1
         replica: GET plain ; PTTL plain => [t 800000..900000]
         SECKILL.MUNLOCK 2 a plain t ENTRY e ~> ERR ENTRY
         SECKILL.MUNLOCK 2 a plain t => 2
         DBSIZE => 0",
    );
}

#[test]
fn there_are_1_to_128_different_keys_and_a_mistake_on_any_changes_nothing() {
    let mut pair = Pair::start();
    let keys = |count: usize| (1..=count).map(|n| format!("l{n} ")).collect::<String>();
    pair.play("SECKILL.LOCK own 600000 TOKEN t ; SECKILL.LOCK busy 600000 ; RPUSH list 1");
    for (command, rest, reply) in
        [("MLOCK", "900000 TOKEN t", "[t _]"), ("MRENEW", "t 1000000", "1"), ("MUNLOCK", "t", "128")]
    {
        pair.play(&format!(
            "SECKILL.{command} 129 {} {rest} ~> ERR numkeys 128
             SECKILL.{command} 3 own free own {rest} ~> ERR twice
             SECKILL.{command} 4 own free busy list {rest} ~> WRONGTYPE
             SECKILL.{command} 128 {} {rest} => {reply}",
            keys(129),
            keys(128)
        ));
    }
    pair.play(
        "times 1024 SECKILL.LOCK full 600000 TOKEN t ENTRY e#
         SECKILL.MLOCK 3 free own full 600000 TOKEN t ENTRY more ~> ERR ENTRY",
    );
}

#[test]
fn a_watchdog_is_started_on_every_key() {
    play(
        "lua SECKILL.MLOCK 2 a b 600000 WATCHDOG 900000 ~> ERR WATCHDOG script
         first: SECKILL.MLOCK 2 a b 600000 TOKEN t WATCHDOG 900000
         SECKILL.INFO a ; SECKILL.INFO b => [{watchdog 800000..900000} {watchdog 800000..900000}]
         first: close
         SECKILL.INFO a ; SECKILL.INFO b ..> [{watchdog nil} {watchdog nil}]
         lua SECKILL.MRENEW 2 a b t 600000 WATCHDOG 700000 ~> ERR WATCHDOG script
         SECKILL.MRENEW 3 a b free t 600000 WATCHDOG 700000 ~> 0
         info seckill_watched_locks => 0
         SECKILL.MRENEW 2 a b t 600000 WATCHDOG 700000 => 1
         SECKILL.UNLOCK a t ; SECKILL.INFO b => [1 {watchdog 600000..700000}]
         info seckill_watched_locks => 1
         dying: SECKILL.MLOCK 2 c d 100 WATCHDOG 600000
         dying: close
         SECKILL.MLOCK 2 d c 600000 TOKEN next BLOCK 0 => [next _]",
    );
}
