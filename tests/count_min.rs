//! `CMS.*`.

use crate::harness::{Server, Setup, items, replicated};

/// Checks that routing and ACLs see every key of `command destination numkeys source ...`.
pub fn assert_declares_its_sources(command: &str, creation: &str, option: &str) {
    let server = Server::start();
    let mut client = server.client();
    ["mine", "mine2", "theirs"].iter().for_each(|key| client.ok(&creation.replace("{}", key)));
    if Server::version() >= (7, 0) {
        client.check(&format!("COMMAND GETKEYS {command} d 2 a b {option}"), "d a b");
        client.check("ACL SETUSER split on nopass +@all ~out %R~in", "OK");
        client.check(&format!("ACL DRYRUN split {command} out 1 in"), "OK");
        assert_ne!(client.run(&format!("ACL DRYRUN split {command} in 1 out")), "OK");
    }
    client.check("ACL SETUSER default resetkeys ~mine*", "OK");
    client.check(&format!("{command} mine 2 mine2 mine {option}"), "OK");
    // The server's own parser takes neither a sign nor leading zeros.
    for count in ["2", "+2", "02"] {
        client.refuses(&format!("{command} mine {count} mine2 theirs"), "NOPERM");
        client.refuses(&format!("{command} theirs {count} mine2 mine"), "NOPERM");
    }
    // The server finds no key in these, and the reply does not depend on any.
    for count in ["0", "-1", "x", "3", "4294967297", "9223372036854775807"] {
        let about_others = client.run(&format!("{command} theirs {count} theirs theirs"));
        let about_none = client.run(&format!("{command} theirs2 {count} theirs2 theirs2"));
        assert!(
            about_others.starts_with("(error)") && about_others == about_none,
            "{about_others}"
        );
        client.refuses(&format!("{command} mine {count} theirs theirs"), "");
    }
    client.refuses(&format!("{command} mine"), "wrong number of arguments");
}

#[test]
fn merge_declares_its_sources() {
    assert_declares_its_sources("CMS.MERGE", "CMS.INITBYDIM {} 9 2", "WEIGHTS 1 2");
}

#[test]
fn counts_and_the_total_saturate_on_replicas_too() {
    replicated(Setup::default(), |client| {
        client.ok("CMS.INITBYDIM k 100 3");
        let reply = client.run(&format!("CMS.INCRBY k a {0} a {0} a {0} b 2", i64::MAX));
        assert!(reply.matches("INCRBY overflow").count() == 3 && reply.ends_with(" 2"), "{reply}");
        client.check("CMS.INFO k", &format!("width 100 depth 3 count {}", i64::MAX));
        client.refuses("CMS.MERGE k 2 k k", "MERGE overflow");
    });
}

#[test]
fn a_key_may_be_named_weights() {
    let server = Server::start();
    let mut client = server.client();
    client.ok("CMS.INITBYDIM k 100 3");
    client.ok("CMS.INITBYDIM weights 100 3");
    client.ok("CMS.INCRBY weights a 4");
    client.check("CMS.MERGE k 2 weights weights WEIGHTS 1 2", "OK");
    client.check("CMS.QUERY k a", "12");
}

#[test]
fn refusals_and_writes_that_change_nothing_are_silent() {
    let server = Setup::default().config("maxmemory 20mb").start();
    let mut client = server.client();
    client.ok("CMS.INITBYDIM k 100 3");
    client.ok("CMS.INCRBY k a 4");
    client.assert_silent("k", |client| {
        client.check("CMS.INCRBY k a 0", "4");
        client.check("CMS.MERGE k 2 k k WEIGHTS 3 -2", "OK");
        client.refuses(&format!("CMS.MERGE k 10001 {}", items("s", 0..10_001)), "at most 10000");
        client.refuses("CMS.INITBYDIM large 10000000 5", "OOM");
        client.refuses("CMS.INITBYDIM large 1 10001", "depth must be at most 10000");
        client.refuses("CMS.INITBYPROB large 1e-30 0.5", "invalid init arguments");
        client.refuses("CMS.INITBYPROB large 0.5 0.99999999999", "invalid init arguments");
    });
}
