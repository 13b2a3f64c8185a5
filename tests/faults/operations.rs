//! What the server does to any key, it does to ours.

use crate::harness::{Server, Setup, wait_until};
use crate::samples;

#[test]
fn renaming_moving_swapping_and_expiring() {
    let server = Server::start();
    let mut client = server.client();
    for sample in samples::all() {
        (sample.build)(&mut client, sample.name);
        let before = sample.state(&mut client, sample.name);
        for command in [
            &format!("RENAME {} other", sample.name),
            "MOVE other 5",
            "SWAPDB 5 6",
            "SELECT 6",
            "COPY other twin DB 0",
            "FLUSHDB ASYNC",
            "SELECT 0",
        ] {
            client.ok(command);
        }
        assert_eq!(sample.state(&mut client, "twin"), before, "{}", sample.name);
        client.check("PEXPIRE twin 1", "1");
        wait_until("the key has expired", || client.run("EXISTS twin") == "0");
    }
}

#[test]
fn writes_in_transactions_scripts_and_functions_replicate() {
    let (primary, replica) = (Server::start(), Server::start());
    replica.follow(&primary);
    let (mut client, has_functions) = (primary.client(), Server::version() >= (7, 0));
    if has_functions {
        let library = "#!lua name=any\nredis.register_function('run', function(keys, args) return redis.call(unpack(args)) end)";
        assert_eq!(client.run_with("FUNCTION LOAD", &[library.as_bytes()]), "any");
    }
    for (way, prefix) in [
        ("multi", ""),
        ("script", "EVAL return(redis.call(unpack(ARGV))) 0"),
        ("function", "FCALL run 0"),
    ] {
        for sample in samples::all()
            .filter(|sample| !sample.write.is_empty() && (way != "function" || has_functions))
        {
            let key = format!("{way}-{}", sample.name);
            (sample.build)(&mut client, &key);
            let (before, write) = (
                sample.state(&mut client, &key),
                format!("{prefix} {}", sample.write.replace("{}", &key)),
            );
            if way == "multi" {
                ["MULTI", &write, "EXEC"].into_iter().for_each(|command| client.ok(command))
            } else {
                client.ok(&write)
            }
            assert_ne!(sample.state(&mut client, &key), before, "{key}");
        }
    }
    replica.assert_mirrors(&primary);
}

#[test]
fn every_write_invalidates_client_caches() {
    let server = Server::start();
    let (mut writer, mut reader, mut listener) =
        (server.client(), server.client(), server.client());
    reader.ok(&format!("CLIENT TRACKING ON REDIRECT {}", listener.integer("CLIENT ID")));
    listener.ok("SUBSCRIBE __redis__:invalidate");
    for sample in samples::all().filter(|sample| !sample.write.is_empty()) {
        (sample.build)(&mut writer, sample.name);
        reader.ok(&sample.reads[0].replace("{}", sample.name));
        writer.ok(&sample.write.replace("{}", sample.name));
        assert_eq!(
            listener.receive_text(),
            format!("message __redis__:invalidate [{}]", sample.name)
        );
    }
}

#[test]
fn eviction_frees_every_type_on_the_replica_too() {
    let (primary, replica) =
        (Setup::default().config("maxmemory-policy allkeys-lru").start(), Server::start());
    replica.follow(&primary);
    samples::build_all(&primary);
    let mut client = primary.client();
    client.ok("CONFIG SET maxmemory 1");
    for server in [&primary, &replica] {
        server.client().wait_until_all_is_freed();
    }
}
