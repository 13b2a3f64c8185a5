//! `TDIGEST.*`.

use crate::count_min::assert_declares_its_sources;
use crate::harness::{Server, Setup, items, replicated};

#[test]
fn merge_declares_its_sources() {
    assert_declares_its_sources("TDIGEST.MERGE", "TDIGEST.CREATE {}", "COMPRESSION 5 OVERRIDE");
}

#[test]
fn reads_and_saves_on_the_primary_alone_leave_replicas_identical() {
    replicated(Setup::default(), |client| {
        client.ok("TDIGEST.CREATE k COMPRESSION 20");
        for round in 0..300 {
            let first = round * 7919 % 1000;
            client.ok(&format!("TDIGEST.ADD k {}", items("", first..first + 1 + round % 12)));
            let before = client.run("TDIGEST.INFO k");
            client.ok("TDIGEST.QUANTILE k 0.5");
            client.ok("DUMP k");
            client.ok("TDIGEST.MERGE copy 1 k OVERRIDE");
            client.check("TDIGEST.INFO k", &before);
        }
    });
}

#[test]
fn one_observation_is_every_answer_before_and_after_a_reload() {
    let server = Server::start();
    let mut client = server.client();
    client.ok("TDIGEST.CREATE k");
    client.ok("TDIGEST.ADD k 4.5");
    for _ in 0..2 {
        client.check("TDIGEST.QUANTILE k 0 0.5 1", "4.5 4.5 4.5");
        client.check("TDIGEST.CDF k 4 4.5 5", "0 0.5 1");
        client.check("TDIGEST.RANK k 4.5", "0");
        client.check("TDIGEST.REVRANK k 4.5", "0");
        client.check("TDIGEST.TRIMMED_MEAN k 0.1 0.9", "4.5");
        client.check("DEBUG RELOAD", "OK");
    }
    client.ok("TDIGEST.ADD k 6");
    client.check("TDIGEST.BYRANK k 0 1", "4.5 6");
}

#[test]
fn refusals_and_writes_that_change_nothing_are_silent() {
    let server = Server::start();
    let mut client = server.client();
    client.ok("TDIGEST.CREATE k");
    client.assert_silent("k", |client| {
        client.check("TDIGEST.RESET k", "OK");
        client.check("TDIGEST.MERGE k 2 k k", "OK");
        client.refuses("TDIGEST.ADD k 1 inf", "finite");
        client.refuses("TDIGEST.MERGE k 1 k OVERRIDE COMPRESION 5", "wrong keyword");
        client.refuses("TDIGEST.CREATE large COMPRESSION 4294967297", "allocation failed");
    });
}

#[test]
fn a_merge_ends_the_destinations_lifetime_as_in_redisbloom() {
    let server = Server::start();
    let mut client = server.client();
    client.ok("TDIGEST.CREATE override");
    client.ok("TDIGEST.ADD override 1 2");
    client.check("EXPIRE override 900", "1");
    client.check("TDIGEST.MERGE override 1 override", "OK");
    client.check("TTL override", "-1");
    assert_eq!(client.fields("TDIGEST.INFO override").number("Observations"), 4.0);
}
