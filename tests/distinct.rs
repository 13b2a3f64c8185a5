//! `HLL.*`. Accuracy is tested statistically, beside the structure.

use crate::harness::{Cluster, Server, items};

#[test]
fn small_counts_are_exact() {
    let server = Server::start();
    let mut client = server.client();
    client.check("HLL.COUNT uv", "0");
    client.check("HLL.ADD uv u1 u2 u3", "1");
    client.check("HLL.ADD uv u2", "0");
    client.check("HLL.COUNT uv", "3");
    (0..=1000).for_each(|user| client.ok(&format!("HLL.ADD uv u{user}")));
    client.check("HLL.COUNT uv", "1001");
    client.check("HLL.ADD empty", "1");
    client.check("HLL.ADD empty", "0");
    client.check("HLL.MERGE nothing", "OK");
    client.check("EXISTS empty nothing", "2");
}

#[test]
fn a_large_counter_is_small_and_close() {
    let server = Server::start();
    let mut client = server.client();
    client.ok(&format!("HLL.ADD k {}", items("i", 0..200_000)));
    assert!((client.integer("HLL.COUNT k") - 200_000).abs() < 3300);
    assert!(client.integer("MEMORY USAGE k") <= 16_500);
    assert_eq!(client.fields("HLL.INFO k").0["form"], "ultraloglog");
}

#[test]
fn an_export_has_the_registers_that_pfadd_sets() {
    let server = Server::start();
    let mut client = server.client();
    for (count, precision) in
        [(1, 14), (500, 14), (1500, 18), (2049, 14), (60_000, 14), (60_000, 17)]
    {
        client.check("FLUSHALL", "OK");
        client.ok(&format!("HLL.INSERT ours PRECISION {precision} ITEMS {}", items("i", 0..count)));
        client.ok(&format!("PFADD stock {}", items("i", 0..count)));
        let exported = client.bytes("HLL.EXPORT ours", &[]);
        assert_eq!(client.run_with("SET exported", &[&exported]), "OK");
        // Before and after `PFCOUNT` has cached its answer.
        for _ in 0..2 {
            assert_eq!(client.run("HLL.COUNT stock"), client.run("PFCOUNT stock"));
        }
        assert_eq!(client.run("PFCOUNT exported"), client.run("PFCOUNT stock"));
        assert_eq!(client.run("PFDEBUG GETREG exported"), client.run("PFDEBUG GETREG stock"));
    }
    client.check("HLL.EXPORT missing", "(nil)");
}

#[test]
fn an_item_in_a_counter_and_a_pf_string_counts_once() {
    let server = Server::start();
    let mut client = server.client();
    for count in [300, 30_000] {
        client.check("FLUSHALL", "OK");
        client.ok(&format!("HLL.ADD ours {}", items("i", 0..2 * count)));
        client.ok(&format!("PFADD stock {}", items("i", count..3 * count)));
        client.ok(&format!("PFADD all {}", items("i", 0..3 * count)));
        let expected = client.run("PFCOUNT all");
        client.assert_silent("stock", |client| {
            client.check("HLL.COUNT ours missing stock", &expected)
        });
        client.check("HLL.MERGE ours stock", "OK");
        client.check("HLL.COUNT ours", &expected);
        client.check(&format!("HLL.ADD ours {}", items("i", 0..3 * count)), "0");
    }
}

#[test]
fn counters_merge_at_the_lower_precision_and_keep_their_expiry() {
    let server = Server::start();
    let mut client = server.client();
    client.ok(&format!("HLL.INSERT fine PRECISION 18 EX 900 ITEMS {}", items("i", 0..30_000)));
    client.ok(&format!("HLL.INSERT coarse PRECISION 12 ITEMS {}", items("i", 20_000..50_000)));
    let union = client.integer("HLL.COUNT fine coarse");
    assert!((union - 50_000).abs() < 2000);
    client.check("HLL.MERGE fine coarse fine", "OK");
    let merged = client.fields("HLL.INFO fine");
    assert_eq!((merged.number("precision"), merged.number("count")), (12.0, union as f64));
    assert!(client.integer("TTL fine") > 800);
    client.refuses("HLL.EXPORT fine", "precision 12 cannot be exported");
}

#[test]
fn a_union_is_never_below_its_largest_part() {
    let server = Server::start();
    let mut client = server.client();
    for trial in 0..20 {
        let prefix = format!("t{trial}-");
        client.check("FLUSHALL", "OK");
        client.ok(&format!("HLL.ADD week {}", items(&prefix, 0..20_000)));
        client.ok(&format!("HLL.ADD seen {}", items(&prefix, 0..5000)));
        client.ok(&format!("HLL.ADD day {}", items(&prefix, 20_000..20_010)));
        let before = client.integer("HLL.COUNT week");
        assert_eq!(client.integer("HLL.COUNT week week"), before);
        assert_eq!(client.integer("HLL.COUNT seen week"), before);
        assert_eq!(client.fields("HLL.OVERLAP seen week").number("union"), before as f64);
        let union = client.integer("HLL.COUNT week day");
        assert!(union >= before, "{union} from {before}");
        client.check("HLL.MERGE week day", "OK");
        assert_eq!(client.integer("HLL.COUNT week"), union);
        client.assert_silent("week", |client| client.check("HLL.MERGE week day seen", "OK"));
    }
}

#[test]
fn a_merge_stores_a_count_that_rose_although_no_register_did() {
    let server = Server::start();
    let mut client = server.client();
    client.ok(&format!("PFADD stock {}", items("i", 0..5000)));
    client.check("HLL.MERGE ours stock", "OK");
    // The string's cached count.
    client.call("SETRANGE stock 8", &[&6000_u64.to_le_bytes()]);
    for command in ["PFCOUNT stock", "HLL.COUNT stock stock", "HLL.COUNT ours stock"] {
        client.check(command, "6000");
    }
    client.check("HLL.MERGE ours stock", "OK");
    client.check("HLL.COUNT ours", "6000");
}

#[test]
fn a_cluster_unites_exactly_as_one_server_does() {
    let (server, mut cluster) = (Server::start(), Cluster::start());
    let mut client = server.client();
    for (command, ids) in [
        ("HLL.ADD {a}1", 0..20_000),
        ("HLL.ADD {a}2", 19_990..20_005),
        ("HLL.ADD {b}1", 0..9000),
        ("HLL.ADD {b}2", 8000..17_000),
        ("HLL.INSERT {c}1 PRECISION 11 ITEMS", 0..3000),
        ("PFADD {c}2", 100..4000),
    ] {
        let command = format!("{command} {}", items("i", ids));
        assert_eq!(cluster.run(&command), client.run(&command));
    }
    for (round, keys) in
        ["{a}1 {b}1 {b}2", "{b}1 {a}2 {a}1", "{c}1 {c}2 {a}1 {b}0", "{b}1 {b}2 {c}2"]
            .iter()
            .enumerate()
    {
        for command in [format!("HLL.COUNT {keys}"), format!("HLL.MERGE u{round} {keys}")] {
            assert_eq!(cluster.run(&command), client.run(&command), "{command}");
        }
        let dump = format!("DUMP u{round}");
        assert!(cluster.call(&dump, &[]) == client.call(&dump, &[]), "{keys}");
    }
}

#[test]
fn overlap_is_a_map() {
    let server = Server::start();
    let mut client = server.client();
    client.ok("HLL.ADD a 1 2 3");
    client.ok("HLL.ADD b 2 3 4");
    client.check("HLL.OVERLAP a b", "intersection 2 union 4 jaccard 0.5 margin 0");
    client.check("HLL.OVERLAP a missing", "intersection 0 union 3 jaccard 0 margin 0");
    client.ok(&format!("HLL.ADD big {}", items("i", 0..50_000)));
    client.ok(&format!("PFADD stock {}", items("i", 30_000..90_000)));
    let overlap = client.fields("HLL.OVERLAP big stock");
    assert!(
        (overlap.number("intersection") - 20_000.0).abs() <= overlap.number("margin")
            && overlap.number("margin") < 1500.0
    );
}

#[test]
fn bad_input_names_the_cause_and_changes_nothing() {
    let server = Server::start();
    let mut client = server.client();
    ["PFADD stock a", "SET text HYLL", "SADD set a", "HLL.ADD k a"]
        .into_iter()
        .for_each(|command| client.ok(command));
    client.assert_silent("k", |client| {
        for (command, cause) in [
            ("HLL.ADD stock b", "WRONGTYPE"),
            ("HLL.MERGE stock k", "WRONGTYPE"),
            ("HLL.MERGE k stock set", "WRONGTYPE"),
            ("HLL.MERGE new text", "not a valid HyperLogLog string"),
            ("HLL.INSERT new PRECISION 9 ITEMS a", "PRECISION must be an integer from 10 to 18"),
            ("HLL.INSERT new PRECISON 12 ITEMS a", "syntax error near 'PRECISON'"),
            ("HLL.INFO new", "no such key"),
        ] {
            client.refuses(command, cause);
        }
    });
}
