//! Loads that the tests and the benchmarks both put on a cluster. Each checks its answers.

use super::{Cluster, Crowd, items, wait_until};

/// Counters in 30 slots, of 3,000 items each.
pub struct Counters {
    pub command: String,
    pub count: String,
}

impl Counters {
    pub fn fill(cluster: &mut Cluster) -> Self {
        for day in 0..30 {
            cluster.ok(&format!("HLL.ADD day{day} {}", items("u", 1000 * day..1000 * day + 3000)));
        }
        let command = format!("HLL.COUNT {}", items("day", 0..30));
        Self { count: cluster.run(&command), command }
    }

    /// All on the one node that the command goes to.
    pub fn crowd(&self, cluster: &Cluster, clients: usize) -> Crowd {
        let node = cluster.owner_of("day0");
        Crowd::connect(clients, |_| node)
    }

    pub fn count_at_once(&self, crowd: &mut Crowd) {
        assert_all(&crowd.run(|_| self.command.clone()), &self.count);
    }
}

/// `u OR u0 DIFF u1 OR u2 ...`, over 100 strings of 100 KB. Further keys are missing.
pub struct Alternating {
    pub count: String,
}

impl Alternating {
    pub fn fill(cluster: &mut Cluster) -> Self {
        let (mut random, mut result) = (fastrand::Rng::with_seed(1), vec![0_u8; 100_000]);
        for term in 0..100 {
            let mut bits = vec![0; result.len()];
            random.fill(&mut bits);
            cluster.call(&format!("SET u{term}"), &[&bits]);
            for (result, bits) in result.iter_mut().zip(bits) {
                *result = if term % 2 == 0 { *result | bits } else { *result & !bits };
            }
        }
        Self { count: result.iter().map(|byte| byte.count_ones()).sum::<u32>().to_string() }
    }

    /// At least 100 terms after the first.
    pub fn command(terms: usize) -> String {
        let term = |term: usize| format!(" {} u{term}", ["OR", "DIFF"][term % 2]);
        format!("BITS.COUNT u{}", (0..terms).map(term).collect::<String>())
    }

    pub fn count_at_once(&self, crowd: &mut Crowd, terms: usize) {
        let command = Self::command(terms);
        assert_all(&crowd.run(|_| command.clone()), &self.count);
    }
}

/// What one of the keys that fill a node takes.
pub const FILLER_BYTES: i64 = 20 << 10;

/// Gives each of three primaries a string of 12.5 MB, and keys with a lifetime up to `bytes` in all.
pub fn fill_with_large_operands(cluster: &mut Cluster, bytes: i64) {
    for (node, tag) in Cluster::TAGS.into_iter().enumerate() {
        let mut client = cluster.nodes[node].client();
        client.call(&format!("SET {tag}"), &[&vec![0x55; 12_500_000]]);
        // The connection's buffer has grown to the string's size.
        client = cluster.nodes[node].client();
        wait_until("that buffer is freed", || client.info_number("used_memory") < 20_000_000);
        for key in 0..(bytes - client.info_number("used_memory")) / (FILLER_BYTES + 100) {
            client.call(&format!("SETEX {tag}{key} 9000"), &[&[b'x'; 20_000]]);
        }
    }
}

/// Thirty clients, on all three primaries, each intersect those three strings.
pub fn intersect_large_operands(cluster: &Cluster) {
    let mut crowd = Crowd::connect(30, |client| &cluster.nodes[client % 3]);
    let command = |client: usize| {
        let [a, b, c] = [0, 1, 2].map(|next| Cluster::TAGS[(client + next) % 3]);
        format!("BITS.COUNT {a} AND {b} AND {c}")
    };
    assert_all(&crowd.run(command), "50000000");
}

#[track_caller]
pub fn assert_all(replies: &[String], expected: &str) {
    let wrong: Vec<_> = replies.iter().filter(|reply| *reply != expected).collect();
    assert!(wrong.is_empty(), "{} replies are not {expected}, such as {}", wrong.len(), wrong[0]);
}
