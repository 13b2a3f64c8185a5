//! A cluster on loopback, and a client that follows its redirections.

use super::client::{assert_refused, assert_succeeded};
use super::{Client, Server, Setup, text, wait_until};
use redis::Value;
use std::time::{Duration, Instant};

pub struct Cluster {
    /// The primaries, with equal shares of the slots; then their replicas, in the same order.
    pub nodes: Vec<Server>,
    clients: Vec<Option<Client>>,
}

pub const SLOT_OF_B: u16 = 3300;
pub const SLOT_OF_C: u16 = 7365;

/// Where a primary's share of the slots begins, rounded to the nearest as `redis-cli` does.
fn first_slot(primary: usize, primaries: usize) -> u64 {
    ((16_384 * primary + primaries / 2) / primaries) as u64
}

impl Cluster {
    /// Keys with these tags are on the first, second and third of three primaries.
    pub const TAGS: [&str; 3] = ["{b}", "{c}", "{a}"];

    pub fn start() -> Self {
        Self::of(vec![Setup::default(); 3])
    }

    pub fn with_replicas() -> Self {
        Self::of(vec![Setup::default(); 6])
    }

    /// The first three become primaries, and the others replicas.
    pub fn of(setups: Vec<Setup>) -> Self {
        Self::form(setups, 3)
    }

    /// All become primaries.
    pub fn of_primaries(setups: Vec<Setup>) -> Self {
        let primaries = setups.len();
        Self::form(setups, primaries)
    }

    fn form(setups: Vec<Setup>, primaries: usize) -> Self {
        let start = |mut setup: Setup| {
            // A busy machine can stall a node for some seconds, which must not count as a failure.
            let defaults =
                ["cluster-enabled yes", "cluster-node-timeout 8000", "cluster-migration-barrier 9"];
            setup.config.splice(..0, defaults.map(String::from));
            setup.start()
        };
        let nodes: Vec<_> = setups.into_iter().map(start).collect();
        let cluster = Self { clients: nodes.iter().map(|_| None).collect(), nodes };
        for (index, node) in cluster.nodes.iter().enumerate() {
            if index < primaries {
                let slots = first_slot(index, primaries)..first_slot(index + 1, primaries);
                node.client().ok(&format!("CLUSTER ADDSLOTS {}", super::items("", slots)));
            }
            node.client().ok(&format!("CLUSTER SET-CONFIG-EPOCH {}", index + 1));
        }
        for (index, node) in cluster.nodes.iter().enumerate() {
            cluster.nodes[..index].iter().for_each(|other| {
                node.client().ok(&format!("CLUSTER MEET 127.0.0.1 {}", other.port))
            });
        }
        cluster.settle();
        for (index, replica) in cluster.nodes.iter().enumerate().skip(primaries) {
            replica.client().ok(&format!("CLUSTER REPLICATE {}", cluster.id(index - primaries)));
        }
        for replica in cluster.nodes.iter().skip(primaries) {
            wait_until("the replica has synced", || {
                replica.client().info("master_link_status") == "up"
            });
        }
        cluster.settle();
        cluster
    }

    pub fn id(&self, node: usize) -> String {
        self.nodes[node].client().run("CLUSTER MYID")
    }

    /// Waits until all running nodes are up, and agree on who has which slots and replicas.
    pub fn settle(&self) {
        let view = |node: &Server| {
            let mut client = node.client();
            let summary = |line: &str| {
                line.split(' ')
                    .enumerate()
                    .filter(|(field, _)| [0, 3].contains(field) || *field >= 8)
                    .map(|(_, word)| word)
                    .collect()
            };
            let mut lines: Vec<String> = client
                .run("CLUSTER NODES")
                .lines()
                .filter(|line| !line.contains("handshake"))
                .map(summary)
                .collect();
            lines.sort();
            (lines.len() == self.nodes.len()
                && client.run("CLUSTER INFO").contains("cluster_state:ok"))
            .then_some(lines)
        };
        wait_until("the cluster has settled", || {
            let views: Vec<_> =
                self.nodes.iter().filter(|node| node.is_running()).map(view).collect();
            views.iter().all(|view| view.is_some() && *view == views[0])
        });
    }

    /// Sends a command to some running node, and follows `MOVED` and `ASK`.
    pub fn call(&mut self, command: &str, binary: &[&[u8]]) -> Value {
        let (mut node, mut is_asking) =
            (self.nodes.iter().position(Server::is_running).unwrap(), false);
        for _ in 0..1000 {
            let client = self.clients[node].get_or_insert_with(|| self.nodes[node].client());
            if is_asking {
                client.ok("ASKING");
            }
            let reply = client.call(command, binary);
            let Value::ServerError(error) = &reply else { return reply };
            let port =
                error.details().and_then(|details| details.rsplit(':').next()?.parse::<u16>().ok());
            match self.nodes.iter().position(|node| Some(node.port) == port && node.is_running()) {
                Some(next) if ["MOVED", "ASK"].contains(&error.code()) => {
                    (node, is_asking) = (next, error.code() == "ASK")
                }
                _ => return reply,
            }
        }
        panic!("{command:.200} is redirected without end");
    }

    /// The primary that has the key's slot.
    pub fn owner_of(&self, key: &str) -> &Server {
        let has_it =
            |node: &&Server| !node.client().run(&format!("EXISTS {key}")).contains("MOVED");
        self.nodes.iter().filter(|node| node.is_running()).find(has_it).unwrap()
    }

    pub fn run(&mut self, command: &str) -> String {
        text(&self.call(command, &[]))
    }

    #[track_caller]
    pub fn ok(&mut self, command: &str) {
        assert_succeeded(command, &self.run(command));
    }

    #[track_caller]
    pub fn check(&mut self, command: &str, expected: &str) {
        assert_eq!(self.run(command), expected, "{command:.200}");
    }

    #[track_caller]
    pub fn refuses(&mut self, command: &str, part: &str) {
        assert_refused(command, &self.run(command), part);
    }

    /// Runs a command on every running node.
    pub fn everywhere(&self, command: &str) {
        self.nodes
            .iter()
            .filter(|node| node.is_running())
            .for_each(|node| node.client().ok(command));
    }

    pub fn begin_migration(&self, slot: u16, from: usize, to: usize) {
        self.nodes[to].client().ok(&format!("CLUSTER SETSLOT {slot} IMPORTING {}", self.id(from)));
        self.nodes[from].client().ok(&format!("CLUSTER SETSLOT {slot} MIGRATING {}", self.id(to)));
    }

    /// Moves up to `count` of the slot's keys.
    pub fn move_keys(&self, slot: u16, from: usize, to: usize, count: usize) {
        let mut client = self.nodes[from].client();
        let keys = client.run(&format!("CLUSTER GETKEYSINSLOT {slot} {count}"));
        if !keys.is_empty() {
            let mut args: Vec<&[u8]> = vec![b"", b"0", b"60000", b"KEYS"];
            args.extend(keys.split(' ').map(str::as_bytes));
            let reply =
                client.run_with(&format!("MIGRATE 127.0.0.1 {}", self.nodes[to].port), &args);
            // They may all have expired or been deleted since they were listed.
            assert!(reply == "OK" || reply == "NOKEY", "MIGRATE gave {reply}");
        }
    }

    /// Moves the keys that are left, and hands the slot over.
    pub fn finish_migration(&self, slot: u16, from: usize, to: usize) {
        self.move_keys(slot, from, to, 1 << 20);
        [to, from].into_iter().for_each(|node| {
            self.nodes[node].client().ok(&format!("CLUSTER SETSLOT {slot} NODE {}", self.id(to)))
        });
        self.settle();
    }

    pub fn migrate(&self, slot: u16, from: usize, to: usize) {
        self.begin_migration(slot, from, to);
        self.finish_migration(slot, from, to);
    }

    /// Moves a slot with its keys in one step. Returns false if the server cannot.
    pub fn migrate_atomically(&self, slot: u16, from: usize, to: usize) -> bool {
        match Server::version() {
            (9.., _) => self.nodes[from]
                .client()
                .ok(&format!("CLUSTER MIGRATESLOTS SLOTSRANGE {slot} {slot} NODE {}", self.id(to))),
            (8, 4..) => wait_until("the import starts", || {
                !self.nodes[to]
                    .client()
                    .run(&format!("CLUSTER MIGRATION IMPORT {slot} {slot}"))
                    .contains("(error)")
            }),
            _ => return false,
        }
        let (tag, mut target) =
            (self.nodes[to].client().run(&format!("SLOT.TAG {slot}")), self.nodes[to].client());
        wait_until("the slot has moved", || {
            !target.run(&format!("EXISTS {tag}")).contains("(error)")
        });
        self.settle();
        true
    }

    /// Has a replica that has caught up take over from its primary.
    pub fn fail_over(&self, replica: usize, mode: &str) {
        let mut failover = Failover::start(&self.nodes[replica], mode);
        wait_until("the replica is a primary", || failover.is_done());
        self.settle();
    }

    /// Checks that no call between nodes, and none of its memory, is left.
    pub fn assert_idle(&self) {
        for node in self.nodes.iter().filter(|node| node.is_running()) {
            let fields = [
                "sluicebox_cluster_open_calls",
                "sluicebox_cluster_bytes_in_flight",
                "sluicebox_cluster_waiting",
                "blocked_clients",
            ];
            wait_until("the node is idle", || {
                fields.iter().all(|field| node.client().info(field) == "0")
            });
        }
    }
}

/// A manual failover that is under way.
pub struct Failover {
    replica: Client,
    command: String,
    asked_at: Instant,
}

impl Failover {
    /// A little longer than a server tries before it gives up.
    const ATTEMPT: Duration = Duration::from_secs(6);

    pub fn start(replica: &Server, mode: &str) -> Self {
        let (mut replica, command) = (replica.client(), format!("CLUSTER FAILOVER {mode}"));
        replica.ok(&command);
        Self { replica, command, asked_at: Instant::now() }
    }

    /// Whether the replica has taken over. Asks it again if a stall has made it give up.
    pub fn is_done(&mut self) -> bool {
        if self.replica.info("role") == "master" {
            return true;
        }
        if self.asked_at.elapsed() > Self::ATTEMPT {
            // It refuses if it has taken over just now.
            self.replica.run(&self.command);
            self.asked_at = Instant::now();
        }
        false
    }
}
