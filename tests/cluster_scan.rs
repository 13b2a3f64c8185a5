//! `SLOT.SCAN`, `SLOT.SKEW` and `SLOT.GROUP` over a cluster.

use crate::harness::{Cluster, SLOT_OF_B, SLOT_OF_C, Server, Setup, text, wait_until};
use crate::slot::{Keys, MOST_CALLS, page};
use redis::Value;
use std::thread;

/// 3,000 keys in all slots, and 300 in each of two.
fn fill(cluster: &mut Cluster) -> Keys {
    let keys: Keys = (0..3000)
        .map(|key| format!("k{key}"))
        .chain((0..300).flat_map(|key| [format!("{{b}}{key}"), format!("{{c}}{key}")]))
        .collect();
    keys.iter().for_each(|key| cluster.ok(&format!("SET {key} x")));
    keys
}

/// Scans to the end, calling `between` with the number of calls so far. Errors that a failover
/// may cause are retried with the same cursor.
fn scan(
    cluster: &mut Cluster,
    options: &str,
    mut between: impl FnMut(&mut Cluster, usize),
) -> (Keys, usize) {
    let (mut found, mut cursor) = (Keys::new(), "0".to_owned());
    for calls in 1..MOST_CALLS {
        let mut next = None;
        wait_until("the call succeeds", || {
            next = page(&cluster.call(&format!("SLOT.SCAN {cursor} {options}"), &[]));
            next.is_some()
        });
        let keys;
        (cursor, keys) = next.unwrap();
        found.extend(keys);
        if cursor == "0" {
            return (found, calls);
        }
        between(cluster, calls);
    }
    panic!("the scan does not end");
}

#[track_caller]
fn assert_covers(found: &Keys, keys: &Keys) {
    assert_eq!(keys.difference(found).take(5).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_plain_loop_covers_every_primary() {
    let mut cluster = Cluster::start();
    let keys = fill(&mut cluster);
    assert_eq!(scan(&mut cluster, "COUNT 100", |_, _| ()).0, keys);
    let (found, calls) = scan(&mut cluster, "MATCH k100?", |_, _| ());
    assert!(found.len() == 10 && calls <= 20, "{calls} calls");
    // Redis 8 leaves routing by a cursor to the client, and this one does not bother.
    assert!(
        Server::version().0 == 8
            || cluster
                .nodes
                .iter()
                .all(|node| node.client().info("sluicebox_cluster_bytes_sent") == "0")
    );

    for options in ["MATCH {c}*", &format!("SLOT {SLOT_OF_C} MATCH *}}* TYPE string")] {
        cluster.everywhere("CONFIG RESETSTAT");
        assert_eq!(scan(&mut cluster, options, |_, _| ()).0.len(), 300);
        let visited: Vec<_> = cluster
            .nodes
            .iter()
            .map(|node| node.client().run("INFO commandstats").contains("cmdstat_scan:"))
            .collect();
        assert_eq!(visited, [false, true, false]);
    }

    let mut client = cluster.nodes[2].client();
    ["MULTI", "SLOT.SCAN 0"].into_iter().for_each(|command| client.ok(command));
    assert!(client.run("EXEC").contains("cannot do in a transaction or a script"));
    if Server::version() >= (7, 0) {
        cluster.everywhere("CONFIG SET sluicebox.cluster-secret shared");
        cluster.everywhere("ACL SETUSER default resetkeys ~k1*");
        assert_eq!(scan(&mut cluster, "COUNT 500", |_, _| ()).0, keys);
    }
}

#[test]
fn no_key_is_missed_while_keys_come_and_go_and_slots_move() {
    let mut cluster = Cluster::start();
    let keys = fill(&mut cluster);
    // The scan starts on the third node, and has reached each of the others by these calls.
    for (first, second) in [(3, 8), (15, 30), (20, 22), (33, 35)] {
        let (found, _) = scan(&mut cluster, "COUNT 100", |cluster, calls| {
            if calls < 40 {
                (0..150).for_each(|key| {
                    cluster.ok(&format!(
                        "{} churn{}-{key}",
                        if calls % 20 < 10 { "INCR" } else { "DEL" },
                        calls % 10
                    ))
                });
            }
            if calls == first {
                cluster.migrate(SLOT_OF_B, 0, 2);
                cluster.migrate(SLOT_OF_C, 1, 0);
            } else if calls == second {
                cluster.migrate(SLOT_OF_B, 2, 0);
                cluster.migrate(SLOT_OF_C, 0, 1);
            }
        });
        assert_covers(&found, &keys);
    }
}

#[test]
fn a_slot_that_leaves_and_comes_back_during_a_pass_is_covered_again() {
    let mut cluster = Cluster::start();
    let keys = fill(&mut cluster);
    let mut others: Keys =
        cluster.nodes[0].client().run("KEYS k*").split(' ').map(String::from).collect();
    others.retain(|key| cluster.run(&format!("SLOT.OF {key}")) != SLOT_OF_B.to_string());
    for is_atomic in [false, true] {
        // The slot is away from when the pass on its node begins until that is nearly over.
        let mut moves = vec![(others.len() * 8 / 10, 1, 0), (0, 0, 1)];
        let (mut found, mut cursor) = (Keys::new(), "0".to_owned());
        let mut calls = 0..MOST_CALLS;
        while found.is_empty() || cursor != "0" {
            calls.next().expect("the scan does not end");
            let page = page(&cluster.call(&format!("SLOT.SCAN {cursor} COUNT 30"), &[])).unwrap();
            cursor = page.0;
            found.extend(page.1);
            if let Some((_, from, to)) =
                moves.pop_if(|(after, ..)| found.intersection(&others).count() > *after)
                && !(is_atomic && cluster.migrate_atomically(SLOT_OF_B, from, to))
            {
                cluster.migrate(SLOT_OF_B, from, to);
            }
        }
        assert!(moves.is_empty());
        assert_covers(&found, &keys);
    }
}

#[test]
fn a_slot_that_stays_half_migrated_is_covered_on_both_nodes() {
    let mut cluster = Cluster::start();
    let keys = fill(&mut cluster);
    for (slot, from, to) in [(SLOT_OF_B, 0, 2), (SLOT_OF_C, 1, 0)] {
        cluster.begin_migration(slot, from, to);
        cluster.move_keys(slot, from, to, 150);
    }
    assert_eq!(scan(&mut cluster, "COUNT 100", |_, _| ()).0, keys);
    let (found, _) = scan(&mut cluster, "MATCH {b}* COUNT 20", |cluster, _| {
        cluster.move_keys(SLOT_OF_B, 0, 2, 7)
    });
    assert_eq!(found.len(), 300);
}

#[test]
fn no_key_is_missed_through_failovers() {
    let mut cluster = Cluster::with_replicas();
    let keys = fill(&mut cluster);
    (0..3).for_each(|primary| cluster.nodes[primary + 3].catch_up(&cluster.nodes[primary]));
    let (found, _) = scan(&mut cluster, "COUNT 100", |cluster, calls| match calls {
        4 => cluster.fail_over(5, ""),
        20 => {
            cluster.nodes[1].stop();
            cluster.fail_over(4, "FORCE");
            cluster.fail_over(3, "");
        }
        _ => {}
    });
    assert_eq!(found, keys);
}

fn with_timeout(nodes: usize, timeout_ms: u32) -> Cluster {
    let setup = Setup::default().load_arguments(&format!("cluster-timeout {timeout_ms}"));
    Cluster::of(vec![setup; nodes])
}

/// Adds the keys of each page to `found`. Stops at the end, or at an error, with the cursor that
/// met it.
fn scan_until_error(
    mut call: impl FnMut(&str) -> Value,
    mut cursor: String,
    found: &mut Keys,
) -> Result<(), (String, String)> {
    for _ in 0..200 {
        let reply = call(&format!("SLOT.SCAN {cursor} COUNT 200"));
        let (next, keys) = page(&reply).ok_or_else(|| (cursor, text(&reply)))?;
        found.extend(keys);
        if next == "0" {
            return Ok(());
        }
        cursor = next;
    }
    panic!("the scan neither ends nor fails");
}

/// A slot of the second node, in which `fill` puts no key.
const EMPTY_SLOT: u16 = 6001;

fn set_slot(cluster: &Cluster, node: usize, state: &str, other: usize) {
    let command = format!("CLUSTER SETSLOT {EMPTY_SLOT} {state} {}", cluster.id(other));
    cluster.nodes[node].client().ok(&command);
}

/// Checks that a scan gives all the keys and then the error, and that its cursor works once
/// `mend` has run.
#[track_caller]
fn assert_held_up(cluster: &mut Cluster, keys: &Keys, mend: impl FnOnce(&Cluster)) {
    let mut found = Keys::new();
    let (cursor, error) =
        scan_until_error(|command| cluster.call(command, &[]), "0".into(), &mut found).unwrap_err();
    let cause = format!("TRYAGAIN nodes disagree about hash slot {EMPTY_SLOT}: node 127.0.0.1:");
    assert!(error.contains(&cause), "{error}");
    assert_covers(&found, keys);
    mend(cluster);
    assert_eq!(scan_until_error(|command| cluster.call(command, &[]), cursor, &mut found), Ok(()));
}

#[test]
fn a_slot_that_every_node_disowns_is_an_error_until_it_is_mended() {
    let mut cluster = with_timeout(3, 1000);
    let keys = fill(&mut cluster);
    set_slot(&cluster, 1, "NODE", 2);
    assert_held_up(&mut cluster, &keys, |cluster| set_slot(cluster, 1, "NODE", 1));
}

#[test]
fn a_migration_to_a_node_that_became_a_replica_is_an_error_until_it_is_mended() {
    let mut cluster = with_timeout(4, 1000);
    let keys = fill(&mut cluster);
    cluster.nodes[3].catch_up(&cluster.nodes[0]);
    set_slot(&cluster, 1, "MIGRATING", 0);
    cluster.nodes[3].client().ok("CLUSTER FAILOVER");
    for node in &cluster.nodes {
        wait_until("the failover is known", || {
            node.client().run("CLUSTER NODES").contains(&format!("slave {}", cluster.id(3)))
        });
    }
    // Valkey points the migration at the new primary.
    if cluster.nodes[1].client().run("CLUSTER NODES").contains(&format!("->-{}", cluster.id(3))) {
        assert_eq!(scan(&mut cluster, "COUNT 200", |_, _| ()).0, keys);
    } else {
        assert_held_up(&mut cluster, &keys, |cluster| set_slot(cluster, 1, "MIGRATING", 3));
    }
}

#[test]
fn a_migration_that_its_target_has_not_heard_of_holds_up_no_scan() {
    let mut cluster = Cluster::start();
    let keys = fill(&mut cluster);
    set_slot(&cluster, 1, "MIGRATING", 2);
    let mut found = Keys::new();
    let outcome = scan_until_error(|command| cluster.call(command, &[]), "0".into(), &mut found);
    assert_eq!((outcome, found), (Ok(()), keys));
}

#[test]
fn a_call_waits_out_a_passing_disagreement() {
    let mut cluster = with_timeout(3, 60_000);
    let keys = fill(&mut cluster);
    // A reshard that tells the source first.
    cluster.begin_migration(EMPTY_SLOT, 1, 2);
    set_slot(&cluster, 1, "NODE", 2);
    let mend = format!("CLUSTER SETSLOT {EMPTY_SLOT} NODE {}", cluster.id(2));
    let mut clients: Vec<_> = cluster.nodes.iter().map(Server::client).collect();
    let (scanning, scan_has_ended) = std::sync::mpsc::channel();
    let mender = thread::spawn(move || {
        let mut polls_while_blocked = 0;
        // Valkey may mend it first, by gossip.
        wait_until("a call waits", || {
            let is_blocked = clients.iter_mut().any(|client| client.info("blocked_clients") != "0");
            polls_while_blocked = if is_blocked { polls_while_blocked + 1 } else { 0 };
            polls_while_blocked == 30 || scan_has_ended.try_recv().is_ok()
        });
        clients[2].ok(&mend);
    });
    let mut found = Keys::new();
    let outcome = scan_until_error(|command| cluster.call(command, &[]), "0".into(), &mut found);
    _ = scanning.send(());
    mender.join().unwrap();
    assert_eq!((outcome, found), (Ok(()), keys));
}

#[test]
fn skew_leaves_out_a_primary_without_slots_once_it_cannot_be_reached() {
    let mut cluster = Cluster::start();
    fill(&mut cluster);
    let mut spare = Setup::default().config("cluster-enabled yes").start();
    let (id, mut client) = (spare.client().run("CLUSTER MYID"), cluster.nodes[0].client());
    client.ok(&format!("CLUSTER MEET 127.0.0.1 {}", spare.port));
    let mut check_when_listed_as = |state: &str, nodes: usize| {
        wait_until(state, || {
            let listed = client.run("CLUSTER NODES");
            listed.lines().any(|line| line.contains(&id) && line.contains(state))
        });
        let report = client.fields("SLOT.SKEW");
        assert_eq!(report.number("keys"), 3600.0);
        assert_eq!(report.0["nodes"].matches("127.0.0.1:").count(), nodes);
    };
    wait_until("the spare knows the others", || {
        spare.client().run("CLUSTER INFO").contains("cluster_state:ok")
    });
    check_when_listed_as(" master ", 4);
    // Too long for silence to mark the spare as failed.
    cluster.everywhere("CONFIG SET cluster-node-timeout 600000");
    spare.stop();
    std::fs::remove_file(spare.path("nodes.conf")).unwrap();
    spare.restart();
    check_when_listed_as("noaddr", 3);
}

#[test]
fn skew_covers_all_primaries_and_group_names_owners() {
    let mut cluster = Cluster::start();
    fill(&mut cluster);
    (0..50).for_each(|key| cluster.ok(&format!("SETRANGE {{a}}{key} 100000 x")));
    let report = cluster.nodes[0].client().fields("SLOT.SKEW TOP 2");
    assert_eq!(report.number("keys"), 3650.0);
    assert!((2.7..3.0).contains(&report.number("imbalance")));
    assert!(report.0["nodes"].starts_with(&format!("[127.0.0.1:{} ", cluster.nodes[2].port)));
    assert!(report.0["tags"].starts_with("[a 15495 50 "), "{}", report.0["tags"]);
    let [first, third] = [0, 2].map(|node| cluster.nodes[node].port);
    cluster.check(
        "SLOT.GROUP a b {a}1",
        &format!("[3300 127.0.0.1:{first} [b]] [15495 127.0.0.1:{third} [a {{a}}1]]"),
    );
    cluster.assert_idle();
}
