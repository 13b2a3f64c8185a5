//! Bitmaps and counters across slots and nodes, in a cluster that is well.

use crate::bits::{expected_string, random_expression, random_string};
use crate::harness::{Cluster, Server, Setup, items, skipped_before};

#[test]
fn expressions_and_retention_equal_stock_bitop() {
    let (mut cluster, stock, mut random) =
        (Cluster::with_replicas(), Server::start(), fastrand::Rng::with_seed(1));
    let (mut stock, keys) =
        (stock.client(), (0..16).map(|key| format!("k{key}")).collect::<Vec<_>>());
    for (index, key) in keys.iter().enumerate().skip(1) {
        let string = if index < 4 {
            std::iter::repeat_with(|| random.u8(..)).take(index * 1_700_001).collect()
        } else {
            random_string(&mut random)
        };
        stock.call(&format!("SET {key}"), &[&string]);
        cluster.call(
            &if index % 2 == 0 {
                format!("SET {key}")
            } else {
                format!("BITS.IMPORT {key} STRING")
            },
            &[&string],
        );
    }
    for round in 0..40 {
        let expression = random_expression(&mut random, &keys, &mut stock);
        let count = stock.run("BITCOUNT expected");
        cluster.check(&format!("BITS.COUNT {expression}"), &count);
        cluster.check(&format!("BITS.STORE result{} FROM {expression}", round % 5), &count);
        assert!(
            cluster.call(&format!("BITS.EXPORT result{} STRING", round % 5), &[])
                == expected_string(&mut stock),
            "{expression}"
        );
    }
    for base in ["k1", "k2", "k8", "k9", "k0"] {
        let command = format!("BITS.RETENTION {base} {}", keys.join(" "));
        cluster.check(&command, &stock.run(&command));
    }
    for (primary, replica) in cluster.nodes.iter().zip(&cluster.nodes[3..]) {
        replica.assert_mirrors(primary);
    }
    cluster.assert_idle();
}

#[test]
fn counters_give_what_they_give_on_one_server() {
    let (mut cluster, alone) = (Cluster::with_replicas(), Server::start());
    let mut alone = alone.client();
    let mut commands = vec!["HLL.INSERT week EX 900 ITEMS a".to_owned()];
    for (day, (add, count)) in [
        ("HLL.ADD", 300),
        ("HLL.ADD", 900),
        ("HLL.ADD", 20_000),
        ("HLL.ADD", 30_000),
        ("PFADD", 200),
        ("PFADD", 9000),
    ]
    .into_iter()
    .enumerate()
    {
        commands.push(format!(
            "{add} day{day} {}",
            items("u", 100 * day as u64..100 * day as u64 + count)
        ));
    }
    commands.push(format!("HLL.INSERT fine PRECISION 18 ITEMS {}", items("u", 0..50_000)));
    let unions = [
        "day0 day1 lost",
        "day2 lost",
        "day0 day2 day3",
        "day0 day1 day2 day3 day4 day5",
        "fine lost other",
        "fine day3",
        "lost other",
    ];
    commands.extend(unions.iter().flat_map(|keys| {
        [format!("HLL.COUNT {keys}"), format!("HLL.MERGE week {keys}"), "HLL.INFO week".into()]
    }));
    commands.extend(
        ["day0 day1", "day2 day3", "day3 day5", "day1 lost"]
            .map(|keys| format!("HLL.OVERLAP {keys}")),
    );
    commands.push("HLL.MERGE day4 day0 day1".into());
    commands.into_iter().for_each(|command| cluster.check(&command, &alone.run(&command)));

    for (primary, replica) in cluster.nodes.iter().zip(&cluster.nodes[3..]) {
        replica.assert_mirrors(primary);
    }
    assert!(cluster.run("TTL week").parse::<i64>().unwrap() > 800);

    let mut reader = cluster.nodes[3].client();
    reader.ok("READONLY");
    reader.check("HLL.COUNT {b}lost day0 day1", &alone.run("HLL.COUNT day0 day1"));
}

#[test]
fn keys_of_other_slots_on_the_same_node_are_seen_and_written_where_they_belong() {
    let mut cluster = Cluster::start();
    // Slots 3300 and 3168.
    cluster.ok("SETBIT b 1 1");
    cluster.ok("BITS.ADD f 1 2");
    cluster.check("BITS.COUNT b OR f", "2");
    cluster.check("BITS.STORE b FROM f", "2");
    cluster.check("BITS.SCAN b 0", "0 [1 2]");
    cluster.check("DBSIZE", "2");
    assert_eq!(cluster.nodes[0].client().info("sluicebox_cluster_bytes_sent"), "0");

    let mut client = cluster.nodes[0].client();
    client.ok("BITS.ADD {b}2 2 3");
    ["MULTI", "BITS.COUNT b AND {b}2", "BITS.COUNT b AND f"]
        .into_iter()
        .for_each(|command| client.ok(command));
    assert!(client.run("EXEC").starts_with("1 (error) CROSSSLOT keys in different slots cannot be combined in a transaction or a script"));
    client.check("EVAL return(redis.call('BITS.STORE',KEYS[1],'FROM','{b}2')) 1 b", "2");
    client.refuses(
        "EVAL return(redis.call('HLL.COUNT',KEYS[1],'c')) 1 {b}h",
        "in a transaction or a script",
    );
    cluster.ok("SADD c x");
    cluster.refuses(
        "BITS.COUNT b AND c",
        "WRONGTYPE Operation against a key holding the wrong kind of value (key 'c')",
    );
    cluster.refuses("HLL.COUNT a c", "(key 'c')");
}

#[test]
fn owners_combine_before_they_answer_and_sparse_data_travels_compressed() {
    let mut cluster = Cluster::start();
    let sent = |cluster: &Cluster| {
        cluster
            .nodes
            .iter()
            .map(|node| node.client().info_number("sluicebox_cluster_bytes_sent"))
            .collect::<Vec<_>>()
    };
    for key in ["{b}", "{c}0", "{c}1", "{c}2", "{c}3"] {
        cluster.call(&format!("SET {key}"), &[&vec![0x55; 1_000_000]]);
    }
    cluster.check("BITS.COUNT {b} AND {c}0 AND {c}1 AND {c}2 AND {c}3", "4000000");
    assert!((1_000_000..1_010_000).contains(&sent(&cluster)[1]));
    cluster.ok("BITS.RETENTION {b} {c}0 {c}1 {c}2 {c}3");
    assert!(sent(&cluster).iter().all(|&bytes| bytes < 1_010_000));
    cluster.ok("SETBIT {a} 99999999 1");
    cluster.check("BITS.COUNT {b} OR {a}", "4000001");
    assert!(sent(&cluster)[2] < 1000);
}

#[test]
fn other_databases_are_read_and_written_where_a_cluster_has_them() {
    if skipped_before((9, 0), "databases in a cluster") {
        return;
    }
    let cluster = Cluster::of(vec![Setup::default().config("cluster-databases 4"); 3]);
    let mut clients: Vec<_> = cluster.nodes.iter().map(Server::client).collect();
    clients.iter_mut().for_each(|client| client.ok("SELECT 2"));
    clients[1].ok("BITS.ADD {c} 1 2 3");
    clients[0].check("BITS.STORE {b} FROM {c}", "3");
    clients[0].check("BITS.COUNT {b}", "3");
    cluster.nodes[0].client().check("BITS.COUNT {b} OR {c}", "0");
}

#[test]
fn a_stored_result_signals_its_key() {
    let mut cluster = Cluster::of(vec![Setup::default().config("notify-keyspace-events KA"); 3]);
    let (mut watcher, mut listener) = (cluster.nodes[0].client(), cluster.nodes[0].client());
    watcher.ok("WATCH {b}");
    listener.ok("SUBSCRIBE __keyspace@0__:{b}");
    cluster.ok("BITS.ADD {c} 1");
    cluster.check("BITS.STORE {b} FROM {c}", "1");
    assert_eq!(listener.receive_text(), "message __keyspace@0__:{b} bits.store");
    watcher.ok("MULTI");
    watcher.check("EXEC", "(nil)");
}
