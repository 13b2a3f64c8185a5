//! `TOPK.*`.

use crate::harness::{Server, Setup, items, replicated};

#[test]
fn replicas_draw_the_same_random_numbers() {
    replicated(Setup::default(), |client| {
        client.ok("TOPK.RESERVE k 10 8 3 0.99");
        for round in 0..200 {
            client.ok(&format!("TOPK.ADD k {}", items("i", round % 7..round % 90 + 8)));
            client.ok(&format!("TOPK.INCRBY k i{round} {} other 0", round * 3));
        }
        assert!(client.run("TOPK.INCRBY k last 100000 bad x").contains("(error)"));
        client.check("TOPK.QUERY k last", "1");
    });
}

#[test]
fn items_with_zero_bytes_stay_whole() {
    let server = Server::start();
    let mut client = server.client();
    client.ok("TOPK.RESERVE k 3 100 4 0.9");
    client.run_with("TOPK.INCRBY k", &[b"a\0b", b"3", b"\0", b"2", b"", b"1"]);
    client.check("DEBUG RELOAD", "OK");
    client.check("TOPK.LIST k WITHCOUNT", "a\0b 3 \0 2  1");
    client.check("TOPK.INCRBY k x 9 y 9 z 9", " \0 a\0b");
}

#[test]
fn a_bad_increment_among_others_and_an_increment_of_zero_change_nothing() {
    let server = Setup::default().config("maxmemory 20mb").start();
    let mut client = server.client();
    client.ok("TOPK.RESERVE k 3");
    client.assert_silent("k", |client| {
        client.refuses("TOPK.INCRBY k a 5 b x c 1", "increment must be");
        client.check("TOPK.INCRBY k a 0", "(nil)");
        client.check("TOPK.QUERY k a", "0");
        client.refuses("TOPK.LIST k WITH", "WITHCOUNT keyword expected");
        client.refuses("TOPK.RESERVE large 10000000", "OOM");
        client.refuses("TOPK.RESERVE large 5 1 10001 0.9", "depth must be at most 10000");
        client.refuses("TOPK.RESERVE large 5 10000000 3 0.9", "OOM");
    });
}

#[test]
fn counts_saturate() {
    let server = Server::start();
    let mut client = server.client();
    client.ok("TOPK.RESERVE k 3");
    client.ok(&format!("TOPK.INCRBY k {}", "a 100000 ".repeat(43_000)));
    client.ok("TOPK.ADD k a");
    client.check("TOPK.LIST k WITHCOUNT", "a 4294967295");
}

#[test]
fn the_list_has_a_greatest_length() {
    replicated(Setup::default(), |client| {
        client.refuses("TOPK.RESERVE k 1000001", "k must be at most 1000000");
        client.ok("TOPK.RESERVE k 1000000");
    });
}
