//! `BF.SCANDUMP`, `BF.LOADCHUNK` and `BF.MERGE`.

use crate::harness::{Client, Server, Setup, items};

fn in_each_layout(test: impl Fn(&mut Client)) {
    for layout in ["sluicebox", "redisbloom"] {
        test(&mut Setup::default().load_arguments(&format!("bf-layout {layout}")).start().client());
    }
}

#[test]
fn a_filter_of_many_chunks_round_trips() {
    in_each_layout(|client| {
        client
            .ok(&format!("BF.INSERT k CAPACITY 800 EXPANSION 32768 ITEMS {}", items("i", 0..2000)));
        let chunks = client.scan_dump("BF.SCANDUMP k", |_| ());
        assert!(chunks.len() >= 5 && chunks.iter().all(|(cursor, _)| *cursor < 1 << 53));
        client.load_chunks("BF.LOADCHUNK twin", &chunks);
        assert_eq!(client.run("DEBUG DIGEST-VALUE twin"), client.run("DEBUG DIGEST-VALUE k"));
    });
}

#[test]
fn a_filter_is_unusable_until_every_byte_has_arrived() {
    in_each_layout(|client| {
        client.ok(&format!("BF.MADD k {}", items("i", 0..500)));
        let chunks = client.scan_dump("BF.SCANDUMP k", |_| ());
        let ((cursor, last), earlier) = chunks.split_last().unwrap();
        client.load_chunks("BF.LOADCHUNK twin", earlier);
        client.check("EXPIRE twin 900", "1");
        client.run_with(&format!("BF.LOADCHUNK twin {cursor}"), &[&last[..last.len() - 1]]);
        for command in [
            "BF.EXISTS twin i0",
            "BF.ADD twin x",
            "BF.INFO twin",
            "BF.SCANDUMP twin 0",
            "BF.RESERVE twin 0.1 5",
            "BF.MERGE k twin",
        ] {
            client.refuses(command, "still loading");
        }
        assert_ne!(client.run("TYPE twin"), "MBbloom--");

        client.load_chunks("BF.LOADCHUNK twin", &chunks[1..]);
        assert_eq!(client.integers(&format!("BF.MEXISTS twin {}", items("i", 0..500))), [1; 500]);
        assert!(client.integer("TTL twin") > 800);
    });
}

#[test]
fn chunks_do_not_overwrite_a_live_filter() {
    in_each_layout(|client| {
        client.ok("BF.ADD k a");
        client.ok("BF.ADD live b");
        let chunks = client.scan_dump("BF.SCANDUMP k", |_| ());
        client.assert_silent("live", |client| {
            client.refuses_with(
                &format!("BF.LOADCHUNK live {}", chunks[0].0),
                &[&chunks[0].1],
                "ERR",
            );
            client.refuses_with(
                &format!("BF.LOADCHUNK live {}", chunks[1].0),
                &[&chunks[1].1],
                "already complete",
            );
            client.load_chunks("BF.LOADCHUNK k", &chunks[1..]);
        });
    });
}

#[test]
fn a_dump_made_during_growth_holds_all_that_was_there_at_its_start() {
    let server = Server::start();
    let mut client = server.client();
    client.ok(&format!("BF.INSERT k ERROR 1e-9 ITEMS {}", items("i", 0..400)));
    let mut added = 400;
    let chunks = client.scan_dump("BF.SCANDUMP k", |client| {
        client.ok(&format!("BF.MADD k {}", items("i", added..added + 2000)));
        added += 2000;
    });
    client.load_chunks("BF.LOADCHUNK twin", &chunks);
    assert_eq!(client.integers(&format!("BF.MEXISTS twin {}", items("i", 0..400))), [1; 400]);
    // The third layer filled up during the dump, and the copy must not take it for a third full.
    client.check("BF.CARD twin", "700");
}

#[test]
fn a_dump_notices_that_its_filter_was_replaced() {
    let server = Server::start();
    let mut client = server.client();
    client.ok("BF.ADD k a");
    let cursor = client.scan_dump("BF.SCANDUMP k", |_| ())[0].0;
    client.check("DEL k", "1");
    client.check("BF.RESERVE k 0.01 5000", "OK");
    client.refuses(&format!("BF.SCANDUMP k {cursor}"), "start again");
}

/// Replicas and AOFs repeat the estimate, and another would fill the filter at another item.
#[test]
fn the_count_after_a_merge_is_frozen() {
    let server = Server::start();
    let mut client = server.client();
    let counts: [_; 8] = std::array::from_fn(|round| {
        let first = 2000 * round as u64;
        for (part, ids) in [("a", first..first + 1001), ("b", first + 500..first + 1500)] {
            client.ok(&format!("BF.INSERT {part}{round} CAPACITY 2000 ITEMS {}", items("i", ids)));
        }
        client.ok(&format!("BF.MERGE a{round} b{round}"));
        client.integer(&format!("BF.CARD a{round}"))
    });
    assert_eq!(counts, [1499, 1499, 1497, 1495, 1493, 1494, 1490, 1494]);
}

#[test]
fn merging_unites_filters_of_one_shape() {
    in_each_layout(|client| {
        for (key, ids) in
            [("a", 0..3000), ("b", 2000..5000), ("all", 5000..6000), ("crowded", 10_000..19_000)]
        {
            client.ok(&format!("BF.INSERT {key} CAPACITY 10000 EX 900 ITEMS {}", items("i", ids)));
        }
        client.check("BF.MERGE all a b a", "OK");
        assert_eq!(client.integers(&format!("BF.MEXISTS all {}", items("i", 0..6000))), [1; 6000]);
        assert!((5850..6150).contains(&client.integer("BF.CARD all")));
        assert!(client.integer("TTL all") > 800);

        client.ok("BF.ADD small x");
        client.assert_silent("all", |client| {
            client.refuses("BF.MERGE all crowded", "too full");
            client.refuses("BF.MERGE all small", "must have the same layout");
            client.refuses("BF.MERGE new a lost", "not found: source 'lost'");
        });
    });
}
