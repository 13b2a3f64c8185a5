//! Every type when memory is short, and after much of it has come and gone.

use super::effort;
use crate::harness::{Client, Server, Setup, items, wait_until};
use crate::samples;

#[test]
fn on_a_full_server_a_write_is_refused_whole_and_reads_go_on() {
    let server = Server::start();
    samples::build_all(&server);
    let mut client = server.client();
    client.ok("CONFIG SET maxmemory 1");
    // Limiters go on, as redis-cell's do, and so does deleting.
    let grows = |write: &str| {
        !(write.is_empty() || write.starts_with("CL.") || write.starts_with("CF.DEL"))
    };
    for sample in samples::all().filter(|sample| grows(sample.write)) {
        let before = sample.state(&mut client, sample.name);
        assert!(before.iter().all(|reply| !reply.contains("(error) OOM")), "{}", sample.name);
        client.refuses(&sample.write.replace("{}", sample.name), "OOM");
        assert_eq!(sample.state(&mut client, sample.name), before);
    }
}

/// Each asks for some gigabytes at once, which the machine may have but the process cannot get.
const TOO_LARGE: [&str; 9] = [
    "BF.RESERVE k 0.01 2000000000",
    "SBX.BFNEW k redisbloom 0.000001 1000000000 2",
    "BF.INSERT k CAPACITY 2000000000 WINDOW 10 ERROR 1e-12 ITEMS a",
    "BF.ADD full next",
    "CF.ADD cuckoo next",
    "CMS.INITBYDIM k 100000000 8",
    "TOPK.RESERVE k 10 50000000 8 0.9",
    "BITS.EXPORT far STRING",
    "COPY large k",
];

#[test]
fn an_allocation_that_fails_is_an_error_and_changes_nothing() {
    let server = Server::start();
    let mut client = server.client();
    let fill = format!(
        "BF.INSERT full CAPACITY 20000 ERROR 1e-9 EXPANSION 32768 ITEMS {}",
        items("i", 0..20_000)
    );
    [
        &fill,
        "BITS.ADD far 4294967295",
        "BF.RESERVE large 0.01 250000000",
        "CF.RESERVE cuckoo 65536 EXPANSION 32768",
    ]
    .into_iter()
    .for_each(|command| client.ok(command));
    (0..4).for_each(|_| client.ok("CF.ADD cuckoo next"));
    server.limit_address_space(150 << 20);
    let state = |client: &mut Client| {
        (client.run("DEBUG DIGEST-VALUE full far cuckoo"), client.run("DBSIZE"))
    };
    let before = state(&mut client);
    for command in TOO_LARGE {
        client.refuses(
            command,
            if command.starts_with("COPY") {
                "failed to copy"
            } else if command.starts_with("CF") {
                ""
            } else {
                "OOM cannot allocate"
            },
        );
    }
    assert_eq!(state(&mut client), before);
}

#[test]
fn memory_returns_after_many_cycles_of_creating_and_deleting() {
    let server = Server::start();
    let mut client = server.client();
    let writes: Vec<_> =
        samples::all().map(|sample| sample.write).filter(|write| !write.is_empty()).collect();
    let creations = ["CMS.INITBYDIM k 20 2", "TOPK.RESERVE k 3", "TDIGEST.CREATE k"];
    let commands: std::collections::BTreeSet<_> = writes
        .iter()
        .map(|write| write.replace("{}", "k"))
        .chain(creations.map(String::from))
        .collect();
    let script =
        "for cycle = 1, ARGV[1] do redis.pcall(unpack(ARGV, 2)) redis.call('DEL', 'k') end";
    let mut churn = |cycles: usize| {
        for command in &commands {
            let cycles = (cycles / commands.len()).to_string();
            client.call(
                "EVAL",
                &[script, "0", &cycles]
                    .into_iter()
                    .chain(command.split(' '))
                    .map(str::as_bytes)
                    .collect::<Vec<_>>(),
            );
        }
        client.ok("SCRIPT FLUSH SYNC");
        client.info_number("used_memory")
    };
    let (before, after) = (churn(1000), churn(effort(1_000_000, 20_000_000)));
    assert!(after - before < 200_000, "{before} bytes became {after}");
}

#[test]
fn memory_usage_and_info_are_within_a_tenth_of_the_allocators_figure() {
    let server = Setup::default().config("hz 100").start();
    let mut client = server.client();
    let duplicate =
        "for copy = 1, ARGV[2] do redis.call('RESTORE', 'copy' .. copy, 0, ARGV[1], 'REPLACE') end";
    for sample in samples::all() {
        (sample.build)(&mut client, sample.name);
        let copies = (20_000_000 / client.integer(&format!("MEMORY USAGE {}", sample.name)))
            .clamp(5, 20_000);
        let payloads = [sample.name, "plain"].map(|key| {
            // Small integers are shared, and would take no memory at all.
            client.ok("SET plain 123456");
            client.bytes("DUMP", &[key.as_bytes()])
        });
        // What the keys themselves cost is taken off, by measuring them with a trivial value first.
        let mut measure = |payload: &[u8]| {
            server.client().call(
                "EVAL",
                &[duplicate.as_bytes(), b"0", payload, copies.to_string().as_bytes()],
            );
            wait_until("that client has gone", || client.info("connected_clients") == "1");
            [
                client.info_number("used_memory"),
                client.module_figures("_bytes").iter().map(|(_, bytes)| bytes).sum(),
                copies * client.integer("MEMORY USAGE copy1"),
            ]
        };
        let (plain, ours) = (measure(&payloads[1]), measure(&payloads[0]));
        let [taken, info, usage] = [0, 1, 2].map(|figure| ours[figure] - plain[figure]);
        // The server's own wrapper around a module's value, which only it accounts for.
        let slack = taken / 10 + 48 * copies;
        assert!(
            (info - taken).abs() <= slack && (usage - taken).abs() <= slack,
            "{}: {taken} taken, {info} and {usage} reported",
            sample.name
        );
        // Valkey would otherwise still be freeing these during the next measurement.
        client.ok("FLUSHALL SYNC");
    }
}
