//! Which node serves which keys, and the reshards and failovers that change it.

use crate::harness::{Cluster, wait_until};
use fastrand::Rng;
use std::thread::sleep;
use std::time::Duration;

/// Each is a slot of its own. At first, each of the three shards has two.
pub const TAGS: [&str; 6] = ["{b}", "{f}", "{c}", "{g}", "{a}", "{d}"];

/// The node that serves each tag.
pub type Owners = [usize; TAGS.len()];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    Well,
    Resharding,
    FailingOver,
}

pub struct Layout {
    shard_of_tag: [usize; TAGS.len()],
    primaries: [usize; 3],
    replicas: [usize; 3],
}

impl Default for Layout {
    fn default() -> Self {
        Self { shard_of_tag: [0, 0, 1, 1, 2, 2], primaries: [0, 1, 2], replicas: [3, 4, 5] }
    }
}

impl Layout {
    pub fn owners(&self) -> Owners {
        self.shard_of_tag.map(|shard| self.primaries[shard])
    }

    /// Each primary with its replica.
    pub fn shards(&self) -> impl Iterator<Item = (usize, usize)> {
        self.primaries.into_iter().zip(self.replicas)
    }

    /// Gives a tag to another shard. Returns its slot, and the nodes that it must move from and to.
    fn reassign(&mut self, cluster: &Cluster, random: &mut Rng) -> (u16, usize, usize) {
        let tag = random.usize(..TAGS.len());
        let slot = cluster.nodes[0].client().integer(&format!("CLUSTER KEYSLOT {}", TAGS[tag]));
        let from = self.owners()[tag];
        self.shard_of_tag[tag] = (self.shard_of_tag[tag] + random.usize(1..3)) % 3;
        (slot as u16, from, self.owners()[tag])
    }

    /// Moves a slot with `MIGRATE`, slowly enough that rounds find their keys on both sides.
    pub fn migrate(&mut self, cluster: &Cluster, random: &mut Rng) {
        let (slot, from, to) = self.reassign(cluster, random);
        let pause = || sleep(Duration::from_millis(20));
        pause();
        cluster.begin_migration(slot, from, to);
        for _ in 0..5 {
            pause();
            cluster.move_keys(slot, from, to, 20);
        }
        cluster.finish_migration(slot, from, to);
    }

    /// Uses `MIGRATE` where the server has nothing else.
    pub fn migrate_atomically(&mut self, cluster: &Cluster, random: &mut Rng) {
        let (slot, from, to) = self.reassign(cluster, random);
        if !cluster.migrate_atomically(slot, from, to) {
            cluster.migrate(slot, from, to);
        }
    }

    pub fn fail_over(&mut self, cluster: &Cluster, shard: usize) {
        cluster.fail_over(self.replicas[shard], "");
        std::mem::swap(&mut self.primaries[shard], &mut self.replicas[shard]);
        let mut demoted = cluster.nodes[self.replicas[shard]].client();
        wait_until("the old primary follows", || demoted.info("master_link_status") == "up");
    }
}
