//! Who may read across a cluster: callers by their ACL, and nodes by their secret.

use crate::harness::{Client, Cluster, Server, Setup, skipped_before};

/// Each takes the key `{b}mine`, and is completed by another.
const COMMANDS: [&str; 9] = [
    "BITS.COUNT {b}mine AND",
    "BITS.STORE {b}mine FROM",
    "BITS.RETENTION {b}mine",
    "HLL.COUNT {b}mine",
    "HLL.MERGE {b}mine",
    "HLL.OVERLAP {b}mine",
    "BF.MERGE {b}mine",
    "CMS.MERGE {b}mine 1",
    "TDIGEST.MERGE {b}mine 1",
];

fn with_keys(setup: Setup) -> Cluster {
    let mut cluster = Cluster::of(vec![setup; 3]);
    for key in ["{b}mine", "{b}theirs", "{c}mine", "{c}theirs"] {
        cluster.ok(&format!("SETBIT {key} 1 1"));
    }
    cluster
}

fn user(cluster: &Cluster, rules: &str) -> Client {
    let mut client = cluster.nodes[0].client();
    client.ok(&format!("ACL SETUSER limited reset on nopass {rules}"));
    client.ok("AUTH limited x");
    client
}

#[track_caller]
fn assert_kept_from_theirs(client: &mut Client) {
    for key in ["{b}theirs", "{c}theirs"] {
        for command in COMMANDS {
            client.refuses(&format!("{command} {key}"), "NOPERM");
        }
    }
}

#[test]
fn the_callers_acl_covers_every_key() {
    let cluster = with_keys(Setup::default());
    user(&cluster, "+@all ~*").check("BITS.COUNT {b}mine AND {c}theirs", "1");
    let mut client = user(&cluster, "+@all ~*mine");
    assert_kept_from_theirs(&mut client);
    client.check("BITS.COUNT {b}mine AND {c}mine", "1");
    client.refuses(
        "EVAL return(redis.call('BITS.COUNT',KEYS[1],'OR','{b}theirs')) 1 {b}mine",
        "NOPERM",
    );
    client.refuses("BITS.STORE {b}theirs FROM {c}mine", "NOPERM");
}

#[test]
fn one_selector_must_allow_the_command_and_all_its_keys() {
    if skipped_before((7, 0), "selectors") {
        return;
    }
    let cluster = with_keys(Setup::default());
    for rules in
        ["~*mine +@all (+ttl ~*theirs)", "~*mine +@all (+@all ~*theirs)", "+@all ~*mine %W~*theirs"]
    {
        cluster.nodes[0].client().ok("ACL LOG RESET");
        assert_kept_from_theirs(&mut user(&cluster, rules));
        let log = cluster.nodes[0].client().run("ACL LOG");
        assert!(log.contains("reason key") && log.contains("username limited"), "{log}");
    }
    let mut client = user(&cluster, "+ping (+bits.store %W~*mine %R~*theirs) (+bits.count ~*mine)");
    client.check("BITS.STORE {b}mine FROM {c}theirs", "1");
    client.check("BITS.COUNT {b}mine AND {c}mine", "1");
    client.refuses("BITS.STORE {b}mine FROM {b}mine OR {c}theirs", "NOPERM");
    client.refuses("BITS.COUNT {b}mine AND {c}theirs", "NOPERM");
}

#[test]
fn a_selector_counts_only_in_its_databases() {
    if skipped_before((9, 1), "selectors by database") {
        return;
    }
    let cluster = with_keys(Setup::default().config("cluster-databases 4"));
    let mut client = user(&cluster, "~*mine +@all (+@all ~* db=2)");
    assert_kept_from_theirs(&mut client);
    client.ok("SELECT 2");
    client.check("BITS.COUNT {b}mine OR {c}theirs", "0");
}

/// A node with a secret, in a file that lives as long as the folder.
fn with_secret(setup: Setup, folder: &tempfile::TempDir, secret: &str) -> Setup {
    let file = folder.path().join(secret.len().to_string());
    std::fs::write(&file, format!("{secret}\r\n")).unwrap();
    setup.load_arguments(&format!("cluster-secret-file {}", file.display()))
}

#[test]
fn where_clients_must_authenticate_nodes_must_too() {
    let folder = tempfile::tempdir().unwrap();
    let locked = Setup { password: Some("default-password".into()), ..Setup::default() }
        .config("user default on >default-password ~* +@all");
    let sealing = with_secret(locked.clone(), &folder, "one");
    let mut cluster = Cluster::of(vec![sealing.clone(), locked, sealing]);
    Cluster::TAGS.into_iter().for_each(|key| cluster.ok(&format!("SETBIT {key} 1 1")));
    cluster.check("BITS.COUNT {b} AND {a}", "1");
    for masterauth in ["", "other"] {
        cluster.nodes[1].client().call("CONFIG SET masterauth", &[masterauth.as_bytes()]);
        cluster.refuses("BITS.COUNT {b} AND {c}", "sluicebox.cluster-secret");
        cluster.refuses("BITS.COUNT {c} AND {b}", "sluicebox.cluster-secret");
    }
    cluster.nodes[1].client().ok("CONFIG SET masterauth one");
    cluster.check("BITS.COUNT {b} AND {c} AND {a}", "1");
    cluster.assert_idle();
}

#[test]
fn requirepass_alone_is_enough() {
    let setup = Setup { password: Some("password".into()), ..Setup::default() }
        .config("requirepass password");
    let mut cluster = Cluster::of(vec![setup; 3]);
    cluster.call("SET {c}", &[&vec![1; 3_000_000]]);
    cluster.check("BITS.COUNT {b} OR {c}", "3000000");
}

#[test]
fn the_bus_is_open_only_where_anyone_may_read_everything_and_no_secret_is_set() {
    let mut cluster = with_keys(Setup::default());
    let mut admin = cluster.nodes[1].client();
    admin.ok("ACL SETUSER admin on nopass ~* +@all");
    admin.ok("AUTH admin x");
    for limit in ["-@all +ping", "resetkeys ~public:*", ">password", "off"] {
        admin.ok(&format!("ACL SETUSER default {limit}"));
        cluster.refuses("BITS.COUNT {b}mine AND {c}mine", "the nodes must authenticate");
        admin.ok("ACL SETUSER default on nopass resetkeys ~* +@all -flushall");
        cluster.check("BITS.COUNT {b}mine AND {c}mine", "1");
    }

    let folder = tempfile::tempdir().unwrap();
    let setups =
        ["one", "another", "one"].map(|secret| with_secret(Setup::default(), &folder, secret));
    let mut cluster = Cluster::of(setups.into());
    cluster.check("BITS.COUNT {b} OR {a}", "0");
    cluster.refuses("BITS.COUNT {b} OR {c}", "the nodes must authenticate");
}

#[test]
fn a_secret_is_in_no_load_argument_and_survives_a_rewrite() {
    let refusal = |arguments| Setup::default().load_arguments(arguments).try_start().err().unwrap();
    let log = refusal("cluster-secret swordfish");
    assert!(log.contains("use cluster-secret-file") && !log.contains("swordfish"), "{log}");
    assert!(refusal("cluster-secret-file /no/such/file").contains("'/no/such/file': No such file"));
    assert!(refusal("cluster-secret-file \"it's\"").contains("a path with no space or quote"));

    let folder = tempfile::tempdir().unwrap();
    let server = with_secret(Setup::default(), &folder, "sword'fish").start();
    let mut client = server.client();
    assert!(!client.run("HELLO").contains("sword") && !client.run("MODULE LIST").contains("sword"));
    if Server::version() >= (7, 0) {
        client.ok("CONFIG SET sluicebox.cluster-secret it's\"so");
    }
    client.ok("CONFIG REWRITE");
    let rewritten = std::fs::read_to_string(server.path("redis.conf")).unwrap();
    let ours = rewritten
        .lines()
        .filter(|line| line.starts_with("loadmodule") || line.starts_with("sluicebox."));
    let again = ours.fold(Setup::bare(), Setup::config).start();
    if Server::version() >= (7, 0) {
        again
            .client()
            .check("CONFIG GET sluicebox.cluster-secret", "sluicebox.cluster-secret it's\"so");
    }
}

#[test]
fn calls_do_not_each_run_acl_or_config() {
    let mut cluster = with_keys(Setup::default());
    cluster.everywhere("CONFIG RESETSTAT");
    let started = std::time::Instant::now();
    for _ in 0..100 {
        cluster.check("BITS.STORE {b}x FROM {c}mine", "1");
    }
    for node in &cluster.nodes {
        let statistics = node.client().run("INFO commandstats");
        let lines =
            statistics.lines().filter(|line| line.contains("_acl") || line.contains("_config"));
        let calls =
            lines.map(|line| line.split(['=', ',']).nth(1).unwrap().parse::<u64>().unwrap());
        // Beside the reset, five things are asked anew each second.
        assert!(calls.sum::<u64>() <= 1 + 5 * (1 + started.elapsed().as_secs()), "{statistics}");
    }
}

#[test]
fn a_cluster_with_no_password_works_with_acl_and_config_renamed() {
    let mut setup = Setup::default().config("rename-command CONFIG \"\"");
    // Redis 6.2 has no other way to tell a module who may read a key.
    if Server::version() >= (7, 0) {
        setup = setup.config("rename-command ACL \"\"").config("rename-command CLIENT \"\"");
    }
    with_keys(setup).check("BITS.STORE {b}x FROM {b}mine AND {c}mine", "1");
}
