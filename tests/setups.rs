//! The harness starts the servers that the other tests count on.

use crate::harness::{Cluster, Server, Setup, skip};

#[test]
fn freed_memory_is_filled_with_junk_unless_the_setup_is_for_measuring() {
    let statistics = |setup: Setup| setup.start().client().run("MEMORY MALLOC-STATS");
    let usual = statistics(Setup::default());
    if !usual.contains("opt.junk") {
        return skip("the server's allocator is not jemalloc, so freed memory keeps its contents");
    }
    assert!(usual.contains(r#"opt.junk: "true""#));
    for setup in [Setup::bare(), Setup::default().without_junk()] {
        assert!(statistics(setup).contains(r#"opt.junk: "false""#));
    }
}

#[test]
fn servers_have_the_io_threads_that_were_asked_for() {
    let threads = std::env::var("IO_THREADS").unwrap_or("1".into());
    Server::start().client().check("CONFIG GET io-threads", &format!("io-threads {threads}"));
}

#[test]
fn ten_primaries_share_the_slots_evenly() {
    let cluster = Cluster::of_primaries(vec![Setup::default(); 10]);
    let nodes = cluster.nodes[0].client().run("CLUSTER NODES");
    let ranges = nodes.lines().filter_map(|line| line.split(' ').nth(8)?.split_once('-'));
    let shares: Vec<u16> = ranges
        .map(|(first, last)| last.parse::<u16>().unwrap() + 1 - first.parse::<u16>().unwrap())
        .collect();
    assert_eq!(shares.len(), 10);
    assert!(shares.iter().all(|share| (1638..=1639).contains(share)), "{shares:?}");
}
