//! `SLOT.*`

use crate::harness::{Server, Setup};

#[test]
fn known_slots() {
    let server = Server::start();
    server
        .client()
        .check("SLOT.OF a b c d e {a}001 {a}002", "15495 3300 7365 11298 15363 15495 15495");
    server.client().check("SLOT.OF foo{}{bar} a{b A}B{C 用户:1", "8363 13340 7939 7998");
}

#[test]
fn slots_equal_the_clusters_for_any_bytes() {
    let server = Setup::default().config("cluster-enabled yes").start();
    let (mut client, mut random) = (server.client(), fastrand::Rng::with_seed(1));
    for _ in 0..3000 {
        let key: Vec<_> = (0..random.usize(..9))
            .map(|_| [b'{', b'}', 0, random.u8(..)][random.usize(..4)])
            .collect();
        assert_eq!(
            client.run_with("SLOT.OF", &[&key]),
            client.run_with("CLUSTER KEYSLOT", &[&key]),
            "{key:?}"
        );
    }
}
