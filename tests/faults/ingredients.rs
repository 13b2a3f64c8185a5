//! The keys and binary arguments that random commands are made of.

use super::grammar::Grammar;
use crate::harness::{Client, Server};
use crate::samples;
use redis::Value;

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

/// The arguments of the internal commands in an AOF, which no dice would come up with.
pub fn harvest(server: &Server, grammar: &mut Grammar) {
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
