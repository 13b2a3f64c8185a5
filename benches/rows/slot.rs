use crate::bench::{Bench, used_seconds};
use crate::harness::{Client, Server, text};
use crate::pipeline::Pipeline;
use crate::wall::{in_turn, longest_ping_ms, plain_setup, seconds};
use std::process::{Command, Stdio};

const KEYS: u64 = 1_000_000;

fn scan(client: &mut Client, ours: bool, options: &str) {
    let mut cursor = "0".to_owned();
    loop {
        let reply = client
            .call(&format!("{} {cursor} {options}", if ours { "SLOT.SCAN" } else { "SCAN" }), &[]);
        cursor = text(&reply.as_sequence().unwrap()[0]);
        if cursor == "0" {
            return;
        }
    }
}

pub fn run(bench: &mut Bench) {
    if !bench.wants("SLOT over 1M keys") {
        return;
    }
    let server = plain_setup().start();
    Pipeline::of((0..KEYS).map(|key| {
        format!("SET {}:{{{}}}:{key} x", if key % 100_000 == 7 { "rare" } else { "user" }, key / 4)
    }))
    .send(&server);
    let mut client = server.client();
    let report = |name: &str, against, figures, goal| {
        bench.report(&format!("SLOT over 1M keys: {name}"), against, figures, None, goal)
    };

    let figures = in_turn(1, |ours| {
        let before = used_seconds(&mut client);
        scan(&mut client, ours, "COUNT 1000");
        (used_seconds(&mut client) - before) * 1e9 / KEYS as f64
    });
    report("a full scan at COUNT 1000", "SCAN", figures, 0.67);
    report(
        "finding 10 keys, wall ms",
        "SCAN",
        in_turn(1, |ours| 1e3 * seconds(|| scan(&mut client, ours, "MATCH rare*"))),
        10.0,
    );

    let mut memkeys = Command::new(Server::tool("redis-cli"));
    memkeys.arg("-s").arg(server.path("socket")).arg("--memkeys").stdout(Stdio::null());
    let figures = in_turn(1, |ours| {
        1e3 * seconds(|| {
            if ours { client.ok("SLOT.SKEW") } else { assert!(memkeys.status().unwrap().success()) }
        })
    });
    report("the skew report, wall ms", "redis-cli --memkeys", figures, 3.0);
    report(
        "longest PING during it, ms",
        "the bound",
        [longest_ping_ms(std::slice::from_ref(&server), || client.ok("SLOT.SKEW")), 5.0],
        1.0,
    );
}
