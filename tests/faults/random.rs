//! A seeded stream of random commands leaves the replica equal, and nothing panics.

use super::effort;
use super::grammar::{Drawn, Grammar};
use super::ingredients::{build_keys, harvest};
use crate::harness::{Client, Setup};
use redis::Value;
use std::collections::BTreeSet;

/// Sends commands in pipelines, and gives their replies.
///
/// A command that blocks ends its pipeline: Valkey 9.1 never resumes a command that was half read
/// when the one before it blocked.
pub fn send(client: &mut Client, commands: &[Drawn]) -> Vec<Value> {
    let mut replies = Vec::new();
    for pipeline in commands.split_inclusive(|command| command.words[0] == b"SLOT.SKEW") {
        let packed: Vec<_> = pipeline.iter().flat_map(Drawn::packed).collect();
        client.send(&packed).unwrap();
        for command in pipeline {
            let reply = client.receive();
            replies.push(reply.unwrap_or_else(|error| panic!("{error} at {}", command.shown())));
        }
    }
    replies
}

#[test]
fn random_commands_leave_the_replica_equal() {
    const PIPELINE: usize = 100;
    let primary = Setup::default()
        .config("maxmemory 64mb")
        .config("client-output-buffer-limit replica 0 0 0")
        .start();
    let replica = Setup::default()
        .load_arguments(
            "bf-initial-size 7 bf-layout redisbloom cf-max-expansions 2 cf-bucket-size 7",
        )
        .start();
    replica.follow(&primary);
    let (mut client, mut succeeded) = (primary.client(), BTreeSet::new());
    let mut grammar = Grammar::new(1, build_keys(&mut client, ""));
    harvest(&primary, &mut grammar);

    for round in 0..effort(20, 2000) {
        for _ in 0..5000 / PIPELINE {
            let commands: Vec<_> = (0..PIPELINE).map(|_| grammar.draw()).collect();
            let replies = send(&mut client, &commands);
            succeeded.extend(
                commands
                    .into_iter()
                    .zip(replies)
                    .filter(|(_, reply)| !matches!(reply, Value::ServerError(_)))
                    .map(|(mut command, _)| command.words.remove(0)),
            );
            client.ok(&format!("UNLINK {}", ["x", "y", "z"][grammar.random.usize(..3)]));
        }
        // The pause stops keys and members from expiring between the two digests.
        client.ok("CLIENT PAUSE 600000 WRITE");
        replica.catch_up(&primary);
        let keys = grammar.keys.iter().map(|(key, _)| key.as_str());
        for key in keys {
            let digest = format!("DEBUG DIGEST-VALUE {key}");
            assert_eq!(
                replica.client().run(&digest),
                client.run(&digest),
                "{key} in round {round}"
            );
        }
        client.ok("CLIENT UNPAUSE");
        client.ok("FLUSHALL");
        build_keys(&mut client, "");
    }
    let never: Vec<_> = grammar
        .names()
        .filter(|name| !name.starts_with("SBX.") && !succeeded.contains(name.as_bytes()))
        .collect();
    assert!(
        never.iter().all(|name| name.ends_with("LOADCHUNK")),
        "the stream never got past the arguments of {never:?}"
    );
}
