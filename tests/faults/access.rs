//! No command reads or writes a value past the caller's ACL.

use super::effort;
use super::grammar::Grammar;
use super::ingredients::build_keys;
use super::random::send;
use crate::harness::{Setup, skipped_before, text};

/// Runs random commands as a user with `rules`. Keys that start with `theirs` must stay as they
/// are, and unless `may_read`, a command that names one must fail.
fn try_as(rules: &str, may_read: bool) {
    let server = Setup::default().config("maxmemory 128mb").start();
    let (mut admin, mut user) = (server.client(), server.client());
    let theirs = build_keys(&mut admin, "theirs:");
    let digests = format!(
        "DEBUG DIGEST-VALUE {}",
        theirs.iter().map(|(key, _)| key.as_str()).collect::<Vec<_>>().join(" ")
    );
    let before = admin.run(&digests);
    let mut grammar = Grammar::new(3, [build_keys(&mut admin, "mine:"), theirs].concat());
    admin.ok(&format!("ACL SETUSER user on nopass {rules}"));
    user.ok("AUTH user x");
    for _ in 0..effort(150, 5000) {
        let commands: Vec<_> = (0..100).map(|_| grammar.draw()).collect();
        for (command, reply) in commands.iter().zip(send(&mut user, &commands)) {
            let trespasses = !may_read && command.keys.iter().any(|key| key.starts_with("theirs"));
            assert!(
                !trespasses || matches!(reply, redis::Value::ServerError(_)),
                "{} gave {}",
                command.shown(),
                text(&reply)
            );
        }
    }
    assert_eq!(admin.run(&digests), before);
}

#[test]
fn a_user_limited_by_key_pattern() {
    try_as("+@all ~mine:*", false);
}

#[test]
fn a_user_who_may_only_read_some_keys() {
    if skipped_before((7, 0), "read-only key patterns") {
        return;
    }
    try_as("+@all ~mine:* %R~theirs:*", true);
}

#[test]
fn a_user_who_may_not_write() {
    if skipped_before((7, 2), "ACL categories on a module's commands") {
        return;
    }
    try_as("+@all -@write ~*", true);
}
