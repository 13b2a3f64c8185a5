//! Across a cluster that is not well: the right answer or an error, and nothing left behind.

use crate::harness::{
    Client, Cluster, Failover, SLOT_OF_B, SLOT_OF_C, Server, Setup, packed, skip, wait_until,
};

fn with_timeout(ms: u64, nodes: usize) -> Cluster {
    Cluster::of(vec![
        Setup::default()
            .config("cluster-node-timeout 60000")
            .load_arguments(&format!("cluster-timeout {ms}"));
        nodes
    ])
}

/// Sends a command that will have to wait for a stopped node, and waits until it does.
fn start_waiting(node: &Server, command: &str) -> Client {
    let mut client = node.client();
    client.send(&packed(command, &[])).unwrap();
    wait_until("the call is under way", || {
        node.client().info("sluicebox_cluster_open_calls") != "0"
    });
    client
}

#[test]
fn a_key_that_has_migrated_is_never_taken_for_empty() {
    let mut cluster = Cluster::start();
    ["{b}", "{c}1", "{c}2"].into_iter().for_each(|key| cluster.ok(&format!("BITS.ADD {key} 1 2")));
    cluster.begin_migration(SLOT_OF_C, 1, 2);
    let commands = [
        "BITS.COUNT {b} AND {c}1 AND {c}2",
        "BITS.COUNT {c}1 AND {c}2",
        "BITS.COUNT {c}2 AND {c}1",
        "BITS.STORE {b}x FROM {c}1 AND {c}2",
    ];
    commands.into_iter().for_each(|command| cluster.check(command, "2"));
    cluster.move_keys(SLOT_OF_C, 1, 2, 1);
    commands
        .into_iter()
        .chain(["BITS.RETENTION {b} {c}1 {c}2"])
        .for_each(|command| cluster.refuses(command, "TRYAGAIN"));
    cluster.finish_migration(SLOT_OF_C, 1, 2);
    commands.into_iter().for_each(|command| cluster.check(command, "2"));
    if cluster.migrate_atomically(SLOT_OF_C, 2, 0) {
        commands.into_iter().for_each(|command| cluster.check(command, "2"));
    }
}

#[test]
fn a_slot_is_found_the_moment_that_it_has_moved() {
    let mut cluster = Cluster::start();
    ["{b}", "{c}"].into_iter().for_each(|key| cluster.ok(&format!("BITS.ADD {key} 1 2")));
    let hand_over = format!("CLUSTER SETSLOT {SLOT_OF_C} NODE {}", cluster.id(0));
    let mut clients = [0, 1].map(|node| cluster.nodes[node].client());
    cluster.begin_migration(SLOT_OF_C, 1, 0);
    cluster.move_keys(SLOT_OF_C, 1, 0, 1);
    // The first node now remembers the second as the owner.
    clients[0].refuses("BITS.COUNT {b} AND {c}", "TRYAGAIN");
    clients.iter_mut().for_each(|client| client.ok(&hand_over));
    clients[0].check("BITS.COUNT {b} AND {c}", "2");
}

#[test]
fn a_node_that_is_silent_or_without_the_module_is_an_error() {
    let setup =
        Setup::default().config("cluster-node-timeout 60000").load_arguments("cluster-timeout 300");
    let mut cluster =
        Cluster::of(vec![setup.clone(), setup, Setup::bare().config("cluster-node-timeout 60000")]);
    Cluster::TAGS.into_iter().for_each(|key| cluster.ok(&format!("SETBIT {key} 1 1")));
    let silent = |cluster: &Cluster, node: usize| {
        format!("TRYAGAIN node 127.0.0.1:{} did not answer", cluster.nodes[node].port)
    };
    cluster.refuses("BITS.COUNT {b} OR {a}", &silent(&cluster, 2));
    cluster.nodes[1].signal("STOP");
    let answer = cluster.run("BITS.STORE {b} FROM {c}");
    cluster.nodes[1].signal("CONT");
    assert!(answer.contains(&silent(&cluster, 1)), "{answer}");
    cluster.check("TYPE {b}", "string");
    wait_until("it answers again", || cluster.run("BITS.COUNT {b} AND {c}") == "1");
}

#[test]
fn a_node_in_a_script_or_loading_answers_afterwards_and_never_from_half_way() {
    let mut cluster = with_timeout(60_000, 3);
    cluster.ok("BITS.ADD {c} 1 2 3");
    let mut owner = cluster.nodes[1].client();
    // A loading server serves the network once every 2 MB.
    [
        "CONFIG SET lua-time-limit 10",
        "DEBUG POPULATE 300 filler 50000",
        "CONFIG SET rdbcompression no",
        "CONFIG SET key-load-delay 3000",
    ]
    .into_iter()
    .for_each(|command| owner.ok(command));
    let script = "redis.call('DEL',KEYS[1]) local t=redis.call('TIME')[1] while redis.call('TIME')[1]-t<2 do end redis.call('BITS.ADD',KEYS[1],1,2,3)";
    for (command, state) in [
        (redis::cmd("EVAL").arg(script).arg(1).arg("{c}"), "BUSY"),
        (redis::cmd("DEBUG").arg("RELOAD"), "LOADING"),
    ] {
        let mut observer = cluster.nodes[1].client();
        // After a stall the node may have finished unseen, and is then occupied again.
        wait_until("the node has been asked while occupied", || {
            owner.send(&command.get_packed_command()).unwrap();
            std::thread::scope(|scope| {
                let reply = scope.spawn(|| owner.receive().unwrap());
                let mut is_occupied = false;
                wait_until("the node is occupied or has finished", || {
                    is_occupied = observer.run("EXISTS {c}").contains(state);
                    is_occupied || reply.is_finished()
                });
                cluster.check("BITS.COUNT {b} OR {c}", "3");
                is_occupied
            })
        });
    }
}

#[test]
fn a_result_is_stored_only_while_the_node_may_write_and_has_the_slot() {
    let mut cluster = with_timeout(60_000, 3);
    cluster.ok("BITS.ADD {c} 1");
    let home = &cluster.nodes[0];
    let changes = [
        (
            "CLIENT PAUSE 60000 WRITE".into(),
            "CLIENT UNPAUSE".to_owned(),
            "TRYAGAIN this node cannot write now",
        ),
        ("CONFIG SET maxmemory 1".into(), "CONFIG SET maxmemory 0".into(), "OOM"),
        (
            format!("CLUSTER SETSLOT {SLOT_OF_B} MIGRATING {}", cluster.id(2)),
            format!("CLUSTER SETSLOT {SLOT_OF_B} STABLE"),
            "TRYAGAIN key '{b}' is not served",
        ),
        (
            format!("CLUSTER SETSLOT {SLOT_OF_B} NODE {}", cluster.id(2)),
            format!("CLUSTER SETSLOT {SLOT_OF_B} NODE {}", cluster.id(0)),
            "TRYAGAIN key '{b}' is not served",
        ),
    ];
    for (change, undo, error) in changes {
        for command in ["BITS.STORE {b} FROM {c}", "HLL.MERGE {b} {c}none"] {
            cluster.nodes[1].signal("STOP");
            let mut client = start_waiting(home, command);
            home.client().ok(&change);
            cluster.nodes[1].signal("CONT");
            let answer = client.receive_text();
            assert!(answer.contains(error), "{command} after {change} gave {answer}");
            home.client().ok(&undo);
            home.client().check("DBSIZE", "0");
        }
    }
}

#[test]
fn a_reader_that_leaves_and_a_writer_that_is_unblocked_leave_nothing() {
    let mut cluster = with_timeout(60_000, 3);
    ["{b}", "{c}"]
        .into_iter()
        .for_each(|key| _ = cluster.call(&format!("SET {key}"), &[&vec![0x55; 9_000_000]]));
    let home = &cluster.nodes[0];
    cluster.nodes[1].signal("STOP");
    for command in ["BITS.RETENTION {b} {c}", "BITS.COUNT {b} AND {c}"] {
        drop(start_waiting(home, command));
        wait_until("the call is withdrawn", || {
            home.client().info("sluicebox_cluster_open_calls") == "0"
        });
    }
    let mut client = start_waiting(home, "BITS.STORE {b}x FROM {c}");
    let clients = home.client().run("CLIENT LIST");
    let id = clients
        .lines()
        .find(|line| {
            line.contains("flags=b") || line.contains("flags=Ub") || line.contains("flags=bU")
        })
        .unwrap()[3..]
        .split(' ')
        .next()
        .unwrap();
    home.client().check(&format!("CLIENT UNBLOCK {id}"), "1");
    cluster.nodes[1].signal("CONT");
    assert!(client.receive_text().contains("UNBLOCKED"));
    cluster.check("BITS.COUNT {b} AND {c}", "36000000");
    cluster.assert_idle();
    cluster.check("EXISTS {b}x", "0");
}

#[test]
fn a_write_that_the_server_ends_with_an_error_is_not_carried_out_later() {
    if !((7, 0)..(9, 0)).contains(&Server::version()) {
        return skip("only Redis 7.0 and later end a module's wait when the cluster is down");
    }
    let mut cluster = with_timeout(60_000, 3);
    cluster.ok("BITS.ADD {c} 1");
    cluster.nodes[1].signal("STOP");
    let mut client = start_waiting(&cluster.nodes[0], "BITS.STORE {b} FROM {c}");
    let mut admin = cluster.nodes[0].client();
    admin.ok("CLUSTER DELSLOTS 0");
    assert!(client.receive_text().contains("CLUSTERDOWN"));
    admin.ok("CLUSTER ADDSLOTS 0");
    wait_until("the cluster is up", || admin.run("EXISTS {b}") == "0");
    cluster.nodes[1].signal("CONT");
    cluster.check("BITS.COUNT {b} OR {c}", "1");
    cluster.assert_idle();
    cluster.check("EXISTS {b}", "0");
}

#[test]
fn failovers_give_the_right_answer_or_an_error() {
    let mut cluster = Cluster::with_replicas();
    Cluster::TAGS
        .into_iter()
        .for_each(|key| _ = cluster.call(&format!("SET {key}"), &[&vec![1; 200_000]]));
    (0..3).for_each(|primary| cluster.nodes[primary + 3].catch_up(&cluster.nodes[primary]));
    let ask_until = |cluster: &mut Cluster, is_promoted: &mut dyn FnMut() -> bool| {
        wait_until("the new primary has taken part", || {
            let is_promoted = is_promoted();
            let answer = cluster.run("BITS.STORE {b}x FROM {b} AND {c} AND {a}");
            let errors =
                ["(error) TRYAGAIN", "(error) CLUSTERDOWN", "(error) UNBLOCKED", "(error) MOVED"];
            assert!(
                answer == "200000" || errors.iter().any(|error| answer.starts_with(error)),
                "{answer}"
            );
            is_promoted && answer == "200000"
        });
    };
    let mut failover = Failover::start(&cluster.nodes[4], "");
    ask_until(&mut cluster, &mut || failover.is_done());
    cluster.nodes[2].stop();
    let mut heir = cluster.nodes[5].client();
    ask_until(&mut cluster, &mut || heir.info("role") == "master");
    cluster.assert_idle();
}

#[test]
fn twenty_jobs_on_large_operands_starve_no_heartbeat() {
    let mut cluster = Cluster::of(vec![Setup::default().load_arguments("cluster-timeout 8000"); 6]);
    for key in Cluster::TAGS {
        cluster.call(&format!("SET {key}"), &[&vec![0x55; 1 << 20]]);
        (0..7).for_each(|_| {
            cluster.ok(&format!(
                "EVAL return(redis.call('APPEND',KEYS[1],redis.call('GET',KEYS[1]))) 1 {key}"
            ))
        });
    }
    let epochs = |cluster: &Cluster| {
        cluster.nodes[0]
            .client()
            .run("CLUSTER INFO")
            .lines()
            .find(|line| line.contains("current_epoch"))
            .map(String::from)
    };
    let before = epochs(&cluster);
    let jobs: Vec<_> = (0..20)
        .map(|job| {
            let (mut client, [first, second]) = (
                cluster.nodes[job % 3].client(),
                [job, job + 1].map(|node| Cluster::TAGS[node % 3]),
            );
            let command = if job % 2 == 0 {
                format!("BITS.COUNT {first} AND {second}")
            } else {
                format!("BITS.RETENTION {first} {second}")
            };
            std::thread::spawn(move || client.run(&command))
        })
        .collect();
    for (job, answer) in jobs.into_iter().enumerate() {
        assert_eq!(answer.join().unwrap(), ["536870912", "536870912 [[536870912 100]]"][job % 2]);
    }
    cluster.assert_idle();
    assert_eq!(epochs(&cluster), before);
    assert!(cluster.nodes.iter().all(|node| !node.log().contains("as failing")));
}
