//! Shows and checks each endpoint.

use crate::web::{SECRET, Web};

pub fn walk_through(web: &Web) {
    let expect = |request: &str, secret: &str, expected: &str| {
        let answer = web.ask(request, secret);
        assert!(answer.starts_with(expected), "{request} gave {answer}, not {expected}");
        println!("  {request:46} {expected}");
    };
    let buy = "POST /orders?buyer=ann&order=o1&cases=2";
    let pay = "POST /payments?order=o1";
    let refund = "POST /refunds?order=o1&refund=r1&cases=1";
    let ok = r#"200 {"order":"o1","status":"OK"}"#;
    expect("GET /orders?buyer=ann", "", "200 []");
    expect("POST /orders?buyer=ann&order=nul%00", "", "400");
    expect(pay, "wrong", "403");
    expect(pay, SECRET, r#"200 {"order":"o1","refund":true}"#);
    expect(buy, "", ok);
    expect("DELETE /orders?buyer=bob&order=o1", "", r#"409 {"order":"o1","status":"NOTFOUND"}"#);
    expect(refund, SECRET, r#"409 {"order":"o1","status":"CONFLICT"}"#);
    expect(pay, SECRET, r#"200 {"order":"o1","refund":false}"#);
    expect(buy, "", ok);
    expect("POST /orders?buyer=ann&order=o2", "", r#"409 {"order":"o2","status":"LIMIT"}"#);
    expect(refund, SECRET, ok);
    expect("POST /refunds?order=o1&refund=r2&cases=2", SECRET, r#"409 {"order":"o1","status":"EXCEEDED"}"#);
    expect("GET /orders?buyer=ann", "", r#"200 [{"order":"o1","state":"SOLD","position":null}]"#);
}
