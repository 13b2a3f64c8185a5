//! Concurrent clients run every command over several keys on a cluster that reshards and fails
//! over, and a model checks that the guarantees allow what they saw.
//!
//! The history is cut into rounds, each on a few keys of its own, so that the model can try every
//! order of a round's calls. A new command needs a function and a table row in `bitmaps.rs` or
//! `sketches.rs`.
//!
//! `HISTORY_SEED` picks the first seed. It fixes what is sent, but not how the calls interleave.

mod bitmaps;
mod caller;
mod check;
mod examples;
mod layout;
mod model;
mod round;
mod sketches;

use super::effort;
use crate::harness::{Cluster, Server, Setup, wait_until};
use fastrand::Rng;
use layout::{Condition, Layout};
use model::Family;
use round::Team;
use std::collections::BTreeMap;
use std::thread;

/// Bitmaps have the most commands, and so two turns.
const FAMILIES: [&Family; 6] = [
    &bitmaps::BITS,
    &sketches::HLL,
    &sketches::BF,
    &bitmaps::BITS,
    &sketches::CMS,
    &sketches::TDIGEST,
];

/// How many rounds are under way at a time.
const TEAMS: usize = 2;

/// How many rounds each team plays in a phase, however brief its disturbance.
const FEWEST_ROUNDS: usize = 90;

/// How often each command must succeed across slots, both in a cluster that is well and in one
/// that is not.
const FEWEST_SUCCESSES: usize = 20;

struct History<'a> {
    cluster: &'a Cluster,
    layout: Layout,
    random: Rng,
    /// By command, and by whether the cluster was well.
    successes: BTreeMap<(String, bool), usize>,
}

impl History<'_> {
    /// Plays rounds while `disturb` runs, and enough of them to try every command.
    fn phase(&mut self, condition: Condition, disturb: impl FnOnce(&mut Layout) + Send) {
        let (cluster, layout) = (self.cluster, &mut self.layout);
        let teams = [(); TEAMS]
            .map(|()| Team::new(&cluster.nodes, layout.owners(), condition, self.random.fork()));
        let successes = thread::scope(|scope| {
            let disturbance = scope.spawn(|| disturb(layout));
            let play = |mut team: Team| {
                let mut successes = Vec::new();
                for (round, family) in FAMILIES.iter().cycle().enumerate() {
                    if round >= FEWEST_ROUNDS && disturbance.is_finished() {
                        break;
                    }
                    successes.extend(team.play(family));
                }
                successes
            };
            thread::scope(|scope| {
                let players = teams.map(|team| scope.spawn(|| play(team)));
                players.map(|player| player.join().expect("a round has failed"))
            })
        });
        for command in successes.into_iter().flatten() {
            *self.successes.entry((command, condition == Condition::Well)).or_default() += 1;
        }
    }

    /// Moves a slot in each way and fails a shard over, with calm in between.
    fn disturb_in_turn(&mut self, shard: usize) {
        let (cluster, mut random) = (self.cluster, self.random.fork());
        self.phase(Condition::Resharding, |layout| layout.migrate(cluster, &mut random));
        self.phase(Condition::Well, |_| ());
        self.phase(Condition::Resharding, |layout| layout.migrate_atomically(cluster, &mut random));
        self.phase(Condition::FailingOver, |layout| layout.fail_over(cluster, shard));
        self.phase(Condition::Well, |_| ());
    }

    fn assert_every_command_succeeded(&self) {
        for (command, _) in FAMILIES.iter().flat_map(|family| family.commands) {
            for was_well in [true, false] {
                let successes = self.successes.get(&(command.to_string(), was_well));
                assert!(
                    successes.is_some_and(|&count| count >= FEWEST_SUCCESSES),
                    "{command} seldom succeeded: {:?}",
                    self.successes
                );
            }
        }
    }

    fn assert_replicas_agree(&self) {
        let digest = |node: usize| self.cluster.nodes[node].client().run("DEBUG DIGEST");
        for (primary, replica) in self.layout.shards() {
            // Keys may still expire, and writes whose clients have left may still land.
            wait_until("the replica's digest is its primary's", || {
                digest(replica) == digest(primary)
            });
        }
    }
}

fn start_cluster() -> Cluster {
    // No stall may pass for a node's silence, or force a full sync, which changes t-digests.
    let mut setup =
        Setup::default().load_arguments("cluster-timeout 15000").config("repl-backlog-size 64mb");
    if Server::version() >= (7, 2) {
        // The nodes then agree sooner after each change.
        setup = setup.config("cluster-ping-interval 100");
    }
    if Server::version() >= (9, 0) {
        // This load wakes Valkey's I/O threads, and six nodes' spinning starves a small machine.
        setup = setup.config("io-threads 1");
    }
    Cluster::of(vec![setup; 6])
}

#[test]
fn every_reply_is_allowed_and_no_write_is_lost() {
    let first_seed = std::env::var("HISTORY_SEED").map_or(1, |seed| seed.parse().unwrap());
    // Each seed has a cluster of its own, as a node must wait long between two elections.
    for seed in (first_seed..).take(effort(1, 20)) {
        println!("HISTORY_SEED={seed}");
        let cluster = start_cluster();
        let mut history = History {
            cluster: &cluster,
            layout: Layout::default(),
            random: Rng::with_seed(seed),
            successes: BTreeMap::new(),
        };
        history.phase(Condition::Well, |_| ());
        for turn in 0..effort(1, 6) {
            history.disturb_in_turn(turn % 3);
        }
        history.assert_every_command_succeeded();
        cluster.assert_idle();
        history.assert_replicas_agree();
    }
}
