//! Every stored type survives saving, replaying, replicating and copying.

use crate::harness::{Server, Setup, skip, wait_until};
use crate::samples;

/// Settings under which a filter that was not spelled out would come out differently.
const OTHER_DEFAULTS: &str =
    "bf-error-rate 0.2 bf-initial-size 7 bf-expansion-factor 5 bf-layout redisbloom";

fn with_samples(setup: Setup) -> Server {
    let server = setup.start();
    samples::build_all(&server);
    server
}

fn assert_survives_restart(server: &mut Server) {
    let before = samples::state(server);
    server.restart();
    assert_eq!(samples::state(server), before);
}

#[test]
fn every_registered_type_has_a_sample() {
    let server = with_samples(Setup::default());
    let counts = server.client().module_figures("_values");
    assert!(!counts.is_empty() && counts.iter().all(|(_, values)| *values > 0), "{counts:?}");
}

#[test]
fn rdb() {
    let mut server = with_samples(Setup::default());
    server.client().check("SAVE", "OK");
    assert_survives_restart(&mut server);
}

#[test]
fn aof_before_and_after_a_rewrite_with_and_without_preamble() {
    for preamble in ["yes", "no"] {
        let setup = Setup::default().durable().config(&format!("aof-use-rdb-preamble {preamble}"));
        let mut server = with_samples(setup);
        server.setup = server.setup.clone().load_arguments(OTHER_DEFAULTS);
        assert_survives_restart(&mut server);
        server.client().rewrite_aof();
        assert_survives_restart(&mut server);
        samples::change_all(&server);
        assert_survives_restart(&mut server);
    }
}

#[test]
fn a_rewritten_aof_loads_with_the_commands_turned_off() {
    let mut server =
        Setup::default().config("appendonly yes").config("aof-use-rdb-preamble no").start();
    let mut client = server.client();
    ["BF.ADD a x", "CL.THROTTLE b 1 1 900", "CL.WINDOW c 1 900", "HLL.ADD d x"]
        .into_iter()
        .for_each(|command| client.ok(command));
    client.rewrite_aof();
    let digest = client.run("DEBUG DIGEST");
    server.setup = server.setup.clone().load_arguments("disable bf,cl,hll");
    server.restart();
    server.client().check("DEBUG DIGEST", &digest);
}

#[test]
fn replicas_by_stream_and_by_full_sync() {
    let primary = Server::start();
    let other = || Setup::default().load_arguments(OTHER_DEFAULTS);
    let streamed = other().config("maxmemory 1mb").start();
    streamed.follow(&primary);
    samples::build_all(&primary);
    let synced = other().start();
    synced.follow(&primary);
    samples::change_all(&primary);
    for replica in [streamed, synced] {
        replica.catch_up(&primary);
        assert_eq!(samples::state(&replica), samples::state(&primary));
    }
}

#[test]
fn dump_restore_and_copy() {
    let server = with_samples(Setup::default());
    let mut client = server.client();
    for sample in samples::all() {
        let (name, original) = (sample.name, sample.state(&mut client, sample.name));
        let (payload, ttl) = (
            client.bytes(&format!("DUMP {name}"), &[]),
            client.integer(&format!("PTTL {name}")).max(0),
        );
        assert_eq!(
            client.run_with(&format!("RESTORE restored {ttl}"), &[&payload, b"REPLACE"]),
            "OK"
        );
        client.check(&format!("COPY {name} copied REPLACE"), "1");
        client.check(&format!("DEL {name}"), "1");
        assert_eq!(sample.state(&mut client, "restored"), original, "{name}");
        assert_eq!(sample.state(&mut client, "copied"), original, "{name}");
    }
}

#[test]
fn digests_see_the_contents() {
    let server = with_samples(Setup::default());
    let mut client = server.client();
    for sample in samples::all().filter(|sample| !sample.write.is_empty()) {
        let digest = format!("DEBUG DIGEST-VALUE {}", sample.name);
        let before = client.run(&digest);
        client.ok(&sample.write.replace("{}", sample.name));
        assert_ne!(client.run(&digest), before, "{}", sample.name);
    }
}

#[test]
fn info_accounts_for_every_value_until_it_is_freed() {
    let server = with_samples(Setup::default());
    samples::change_all(&server);
    let mut client = server.client();
    client.check("FLUSHALL ASYNC", "OK");
    client.wait_until_all_is_freed();
}

#[test]
fn active_defrag_leaves_values_whole() {
    let server = with_samples(Setup::default().config("hz 100"));
    let mut client = server.client();
    let settings = [
        "active-defrag-ignore-bytes 1",
        "active-defrag-threshold-lower 0",
        "active-defrag-cycle-min 50",
        "active-defrag-cycle-max 75",
    ];
    settings.into_iter().for_each(|setting| client.ok(&format!("CONFIG SET {setting}")));
    let churn = "for i=1,20000 do redis.call('BF.ADD','b'..i,i) redis.call('HLL.ADD','h'..i,i) redis.call('CL.WINDOW','w'..i,5,900) end \
                 for i=1,20000 do if i%8>0 then redis.call('DEL','b'..i,'h'..i,'w'..i) end end";
    assert_eq!(client.run_with("EVAL", &[churn.as_bytes(), b"0"]), "(nil)");
    let before = samples::state(&server);
    if client.run("CONFIG SET activedefrag yes") != "OK" {
        return skip("only a server that is built with its own jemalloc can defragment");
    }
    wait_until("values have moved", || client.info_number("active_defrag_key_hits") > 1000);
    assert_eq!(samples::state(&server), before);
}
