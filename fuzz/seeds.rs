//! Writes the fuzzer's first inputs into the folder that its argument names.

#[allow(dead_code)]
#[path = "../tests/faults/grammar.rs"]
mod grammar;
#[allow(dead_code, unused_imports)]
#[path = "../tests/harness/mod.rs"]
mod harness;
#[path = "../tests/faults/ingredients.rs"]
mod ingredients;
#[allow(dead_code)]
#[path = "../tests/samples/mod.rs"]
mod samples;

use grammar::{Drawn, Grammar};
use harness::Setup;
use ingredients::{build_keys, harvest};
use redis::Value;
use std::path::PathBuf;

fn main() {
    let folder = PathBuf::from(std::env::args_os().nth(1).expect("usage: fuzz_seeds FOLDER"));
    let server = Setup::default().config("rdbcompression no").start();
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
}
