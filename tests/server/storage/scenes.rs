//! Locks and sales with many features, which `upheavals.rs` takes through each upheaval.

use super::upheavals::Scene;

pub const SHARED_LOCK_AND_QUEUE: Scene = Scene {
    fill: r"
        SECKILL.LOCK l 500000 TOKEN a\x00 SHARED 0 ENTRY <256> ; SECKILL.LOCK l 1 TOKEN a\x00 SHARED 0 ENTRY e
        times 2000 SECKILL.LOCK l 600000 TOKEN t# SHARED 0 ; SECKILL.UNLOCK l t7
        SECKILL.CREATE s 900 LIMIT 9 LATE 900000 MAXQUEUE 5000 STREAM out
        SECKILL.DECR s BUYER b ORDER late HOLD 1 DATA <1024> ; SECKILL.DECR s BUYER b ORDER closed HOLD 1
        SECKILL.INFO s ..> {held 0}
        times 300 SECKILL.DECR s 3 BUYER b# ORDER o# HOLD 600000 DATA d# ; times 100 SECKILL.CONFIRM s o#
        times 200 SECKILL.AMEND s o# -1 a NORESTOCK ; \
            times 2000 SECKILL.DECR s 2 BUYER q# ORDER q# HOLD 800000 QUEUE
        SECKILL.REFUND s o1 ; SECKILL.CANCEL s q9 ; DEL out
        SECKILL.CANCEL s closed ; SECKILL.REFUND s o3 NORESTOCK ; SECKILL.SETSTOCK s 890 7
        SECKILL.AMEND s o300 -1 <256> ; SECKILL.DECR s BUYER b ORDER last DATA \x00 QUEUE
        PEXPIREAT s 4102444800000
        SECKILL.INFO l ; PEXPIRETIME l => [{fence $fence} $lease]
        SECKILL.BUYER s b ; SECKILL.ORDER s q1 ; SECKILL.ORDER s q2000 ; SECKILL.ORDER s o200 => $orders
        DEBUG DIGEST-VALUE l s => $digests
    ",
    check: r"
        DEBUG DIGEST-VALUE l s => $digests
        SECKILL.INFO l => {token a\x00 fence $fence ttl 1..500000 entries 2 mode shared holders 2000}
        PEXPIRETIME l => $lease
        SECKILL.INFO s => {available 0 held 501 sold 196 lost 202 shortfall 9 version 7 backlog 3}
        SECKILL.INFO s => {late 900000 maxqueue 5000 queue 1999 queued 3997}
        SECKILL.BUYER s b ; SECKILL.ORDER s q1 ; SECKILL.ORDER s q2000 ; SECKILL.ORDER s o200 => $orders
        times 200 SECKILL.AMEND s o# -1 a NORESTOCK => [OK 2 0]
        SECKILL.DECR s 3 BUYER b200 ORDER o200 => [OK 0 0]
        SECKILL.DECR s 8 BUYER q2000 => [LIMIT 0 0]
        SECKILL.SETSTOCK s 891 7 => [CONFLICT 0 9]
        SECKILL.REFUND s o3 NORESTOCK ; SECKILL.REFUND s o1 NORESTOCK => [[OK 0] [CONFLICT 0]]
        SECKILL.LOCK l 1 TOKEN a\x00 ENTRY e => ERR
        SECKILL.RENEW l t2000 1 ; SECKILL.RENEW l t7 1 => [1 0]
        DEBUG DIGEST-VALUE l s => $digests
        SECKILL.ALTER s STREAM next ; SECKILL.RESTOCK s 11 r
        SECKILL.ORDER s q2 => {state held position nil}
        XRANGE next - + ..> [[_ {event refunded data d3 norestock '1'}] [_ {delta '-1' id <256> from held}] \
            [_ {event queued data \x00}] [_ {event held order q2 from queued}]]
    ",
};

pub const KEPT_LOCK_AND_DRAW: Scene = Scene {
    fill: "
        SECKILL.LOCK l 500000 TOKEN a ; SECKILL.UNLOCK l a KEEP 600000
        SECKILL.CREATE s 0 LIMIT 1 ; SECKILL.DECR s BUYER early ORDER early QUEUE
        SECKILL.ALTER s START 4102444800000 DRAW ; times 2000 SECKILL.DECR s BUYER b# ORDER o# QUEUE
        SECKILL.CANCEL s o5 ; PEXPIREAT s 4102444800000
        SECKILL.INFO s ; PEXPIRETIME l => [{commitment $commitment} $lease]
        DEBUG DIGEST-VALUE l s => $digests
        // A copy shows how the draw will go.
        COPY s preview ; SECKILL.ALTER preview START 0
        SECKILL.SCAN preview 0 COUNT 1000 => $drawn
        DEL preview
    ",
    check: "
        DEBUG DIGEST-VALUE l s => $digests
        SECKILL.INFO l ; PEXPIRETIME l => [{token nil} $lease]
        SECKILL.LOCK l 1 TOKEN a => nil
        SECKILL.INFO s ; SECKILL.ORDER s o1 => [{queue 2000 commitment $commitment seed nil} {position nil}]
        SECKILL.ALTER s START 0
        SECKILL.SCAN s 0 COUNT 1000 => $drawn
    ",
};
