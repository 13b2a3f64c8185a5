//! Crashes, replicas of every kind, and slots that move.

use crate::harness::{Cluster, SLOT_OF_B, Server, Setup, wait_until};
use crate::samples;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[test]
fn every_acknowledged_write_survives_a_kill_under_load() {
    let server = Setup::default().durable().start();
    let mut client = server.client();
    samples::all().for_each(|sample| (sample.build)(&mut client, sample.name));
    let small: Vec<_> = samples::all()
        .filter(|sample| {
            !sample.write.is_empty()
                && client.integer(&format!("MEMORY USAGE {}", sample.name)) < 100_000
        })
        .collect();
    let (written, clients) = (AtomicUsize::new(0), [(); 4].map(|()| server.client()));
    let (acknowledged, server): (Vec<_>, _) = std::thread::scope(|scope| {
        // Owned here so that a panic stops it, and with it the writers that the scope waits for.
        let mut server = server;
        let writers = clients.map(|mut client| {
            scope.spawn(|| {
                let write = move |(sample, key): (&samples::Sample, String)| {
                    client.try_call(&format!("COPY {} {key}", sample.name), &[]).ok()?;
                    client
                        .try_call(
                            &sample.write.replacen("{}", &key, 1).replace("{}", sample.name),
                            &[],
                        )
                        .ok()?;
                    Some((client.try_call(&format!("DEBUG DIGEST-VALUE {key}"), &[]).ok()?, key))
                };
                let turns = std::iter::repeat_with(|| written.fetch_add(1, Relaxed))
                    .map(|turn| (small[turn % small.len()], format!("copy{turn}")));
                turns.map_while(write).collect::<Vec<_>>()
            })
        });
        wait_until("every type has been written often", || {
            written.load(Relaxed) > 10 * small.len()
        });
        server.restart();
        (writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect(), server)
    });
    let mut client = server.client();
    assert!(acknowledged.len() > 5 * small.len());
    acknowledged.into_iter().for_each(|(digest, key)| {
        assert_eq!(client.call(&format!("DEBUG DIGEST-VALUE {key}"), &[]), digest, "{key}")
    });
}

#[test]
fn full_syncs_with_and_without_a_disk() {
    let primary = Server::start();
    samples::build_all(&primary);
    for (sync, load) in [("no", "disabled"), ("yes", "disabled"), ("yes", "swapdb")] {
        primary.client().ok(&format!("CONFIG SET repl-diskless-sync {sync}"));
        let replica = Setup::default().config(&format!("repl-diskless-load {load}")).start();
        replica.client().ok("BF.ADD stale a");
        replica.follow(&primary);
        replica.catch_up(&primary);
        assert_eq!(samples::state(&replica), samples::state(&primary));
    }
}

#[test]
fn a_delayed_chain_of_replicas_agrees_and_a_promoted_one_gives_no_fresh_budget() {
    let (primary, middle) = (
        Server::start(),
        Setup::default().config("maxmemory 1mb").config("maxmemory-policy allkeys-lru").start(),
    );
    let mut last = Setup::default().durable().start();
    middle.follow(&primary);
    last.follow(&middle);
    last.client().wait_for_rewrite();
    middle.signal("STOP");
    samples::build_all(&primary);
    let mut client = primary.client();
    [
        "CL.THROTTLE bucket 4 1 9000 5",
        "CL.WINDOW log 5 9000 5",
        "BF.INSERT ageing WINDOW 1 ITEMS a",
    ]
    .into_iter()
    .for_each(|command| client.ok(command));
    wait_until("a window has passed", || client.run("BF.EXISTS ageing a") == "0");
    middle.signal("CONT");
    samples::change_all(&primary);
    last.catch_up(&primary);
    assert_eq!(samples::state(&middle), samples::state(&primary));

    last.client().ok("REPLICAOF NO ONE");
    last.restart();
    assert_eq!(samples::state(&last), samples::state(&primary));
    for command in ["CL.THROTTLE bucket 4 1 9000", "CL.WINDOW log 5 9000"] {
        assert_eq!(last.client().integers(command)[..3], [1, 5, 0]);
    }
}

#[test]
fn resharding_moves_every_type_whole() {
    let cluster = Cluster::with_replicas();
    let key = |sample: &samples::Sample| format!("{{b}}{}", sample.name);
    let mut client = cluster.nodes[0].client();
    samples::all().for_each(|sample| (sample.build)(&mut client, &key(sample)));
    let state = |node: usize| {
        let mut client = cluster.nodes[node].client();
        client.ok("READONLY");
        samples::all()
            .flat_map(|sample| sample.state(&mut client, &key(sample)))
            .collect::<Vec<_>>()
    };
    let before = state(0);
    let assert_arrived = |node: usize| {
        cluster.nodes[node + 3].catch_up(&cluster.nodes[node]);
        assert_eq!([state(node), state(node + 3)], [before.clone(), before.clone()]);
    };
    cluster.migrate(SLOT_OF_B, 0, 1);
    assert_arrived(1);
    if cluster.migrate_atomically(SLOT_OF_B, 1, 2) {
        assert_arrived(2);
    }
}
