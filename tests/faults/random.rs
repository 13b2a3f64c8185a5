//! A seeded stream of random commands leaves the replica equal, and nothing panics.

use super::effort;
use super::grammar::{Drawn, Grammar};
use crate::harness::{Client, Server, Setup};
use crate::samples;
use redis::Value;
use std::collections::BTreeSet;

/// The small samples' keys under `prefix`, and a few that start out missing or stock.
pub fn build_keys(client: &mut Client, prefix: &str) -> Vec<(String, &'static str)> {
    let mut keys = Vec::new();
    for sample in samples::all() {
        let key = format!("{prefix}{}", sample.name);
        (sample.build)(client, &key);
        let family = sample.write.split_inclusive('.').next().unwrap_or("BF.");
        if client.integer(&format!("MEMORY USAGE {key}")) < 300_000 {
            keys.push((key, family))
        } else {
            client.ok(&format!("DEL {key}"))
        }
    }
    for (key, creation) in [
        ("pf", "PFADD {} a b"),
        ("string", "SETBIT {} 77 1"),
        ("zset", "GEOADD {} 1 2 m0"),
        ("x", ""),
        ("y", ""),
        ("z", ""),
    ] {
        keys.push((format!("{prefix}{key}"), ""));
        if !creation.is_empty() {
            client.ok(&creation.replace("{}", &format!("{prefix}{key}")));
        }
    }
    keys
}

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

/// The arguments of the internal commands in an AOF, which no dice would come up with.
fn harvest(server: &Server, grammar: &mut Grammar) {
    let mut client = server.client();
    client.ok("CONFIG SET aof-use-rdb-preamble no");
    client.ok("CONFIG SET appendonly yes");
    client.wait_for_rewrite();
    samples::all()
        .filter(|sample| !sample.write.is_empty())
        .for_each(|sample| _ = client.run(&sample.write.replace("{}", sample.name)));
    client.ok("CONFIG SET appendonly no");
    let (aof, mut parser) = (server.aof(), redis::Parser::new());
    let mut rest = &aof[..];
    while let Ok(Value::Array(words)) = parser.parse_value(&mut rest) {
        let blobs = words.into_iter().skip(2).filter_map(|word| {
            if let Value::BulkString(bytes) = word { Some(bytes) } else { None }
        });
        grammar.blobs.extend(blobs.filter(|blob| (8..20_000).contains(&blob.len())));
    }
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

/// Writes the fuzzer's first inputs into the folder that `FUZZ_CORPUS` names.
#[test]
fn seed_inputs_for_the_fuzzer() {
    let server = Setup::default().config("rdbcompression no").start();
    let folder = std::env::var_os("FUZZ_CORPUS").map_or(server.path(""), std::path::PathBuf::from);
    let mut client = server.client();
    let mut grammar = Grammar::new(2, build_keys(&mut client, ""));
    harvest(&server, &mut grammar);
    let keys = std::mem::replace(&mut grammar.keys, vec![("k".into(), ""), ("j".into(), "")]);
    for (number, (key, family)) in keys.iter().cycle().take(1000).enumerate() {
        let mut commands: Vec<Vec<Vec<u8>>> = Vec::new();
        if let Value::BulkString(payload) = client.call("DUMP", &[key.as_bytes()])
            && payload.len() < 20_000
        {
            commands.push(vec![
                b"RESTORE".into(),
                b"k".into(),
                payload[..payload.len() - 10].into(),
            ]);
        }
        let fits = |drawn: &Drawn| {
            drawn.words[0].starts_with(family.as_bytes()) || drawn.words[0].starts_with(b"SBX.")
        };
        commands.extend(
            std::iter::repeat_with(|| grammar.draw()).filter(fits).take(4).map(|drawn| drawn.words),
        );
        let input = commands
            .iter()
            .map(|words| words.join(&b"\x1f\x1f"[..]))
            .collect::<Vec<_>>()
            .join(&b"\x1e\x1e"[..]);
        std::fs::write(folder.join(format!("seed-{number}")), input).unwrap();
    }
    assert!(folder.join("seed-0").exists());
}
