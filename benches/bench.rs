//! Runs a row on our server and the peer's in turn, and prints the medians.

use crate::harness::{Client, Server, Setup, library};
use crate::pipeline::Pipeline;
use std::env;

/// How often each side of a row is timed; `ROUNDS` in the environment overrides it.
pub fn rounds() -> usize {
    env::var("ROUNDS").map_or(5, |rounds| rounds.parse().unwrap())
}

#[derive(Clone, Copy, PartialEq)]
pub enum Peer {
    RedisBloom,
    RedisCell,
    /// The server's own commands.
    Stock,
    /// Other commands of ours.
    Sluicebox,
}

impl Peer {
    /// The variable that holds the path of its library.
    fn variable(self) -> Option<&'static str> {
        match self {
            Self::RedisBloom => Some("REDISBLOOM"),
            Self::RedisCell => Some("REDIS_CELL"),
            Self::Stock | Self::Sluicebox => None,
        }
    }

    fn library(self) -> Option<String> {
        env::var(self.variable()?)
            .ok()
            .filter(|path| !path.is_empty())
            .map(|path| std::path::absolute(path).unwrap().display().to_string())
    }
}

/// What one side of a row does, on an empty server.
#[derive(Clone, Default)]
pub struct Work {
    pub setup: Pipeline,
    pub timed: Pipeline,
}

pub struct Row {
    /// How many items or calls the timed commands hold.
    pub units: u64,
    pub ours: Work,
    pub theirs: Work,
    /// The same arguments sent to a command that only opens the key and replies, after our setup.
    pub floor: Option<Pipeline>,
}

pub struct Bench {
    /// Only rows whose names hold all of these words are run.
    filter: Vec<String>,
    ours: Server,
    peers: Server,
    /// Of each row that `compare` has run, by name.
    pub ratios: Vec<(String, f64)>,
}

impl Bench {
    pub fn start(filter: Vec<String>) -> Self {
        let start = |modules| Setup { modules, ..Setup::bare() }.start();
        let ours = start(vec![library("sluicebox"), library("floor")]);
        let peers = start(
            [Peer::RedisBloom, Peer::RedisCell].into_iter().filter_map(Peer::library).collect(),
        );
        let (mut client, (major, minor)) = (ours.client(), Server::version());
        println!(
            "Server {major}.{minor}, {0}. Server CPU in ns an item, median of {1}.\n",
            client.info("sluicebox_vector_instructions"),
            rounds()
        );
        println!(
            "| Work | Against | Ours | Theirs | Floor | Ratio | Goal |\n|---|---|--:|--:|--:|--:|--:|"
        );
        Self { filter, ours, peers, ratios: Vec::new() }
    }

    pub fn wants(&self, name: &str) -> bool {
        self.filter.iter().all(|word| name.contains(word))
    }

    /// `against` names the other side's commands, and `goal` is the ratio to reach.
    pub fn compare(
        &mut self,
        name: &str,
        (peer, against): (Peer, &str),
        goal: f64,
        build: impl FnOnce() -> Row,
    ) {
        if !self.wants(name) {
            return;
        }
        if let (Some(variable), None) = (peer.variable(), peer.library()) {
            return println!("| {name} | {against} | skipped: set {variable} | | | | {goal}x |");
        }
        let row = build();
        let floor = row.floor.map(|timed| Work { setup: row.ours.setup.clone(), timed });
        let their_server = if peer == Peer::Sluicebox { &self.ours } else { &self.peers };
        let sides = [
            (&self.ours, Some(&row.ours)),
            (their_server, Some(&row.theirs)),
            (&self.ours, floor.as_ref()),
        ];
        let rounds: Vec<_> = (0..rounds())
            .map(|_| sides.map(|(server, work)| work.map(|work| cpu_seconds(server, work))))
            .collect();
        let [ours, theirs, floor] = [0, 1, 2].map(|side| {
            median(rounds.iter().filter_map(|round| round[side]))
                .map(|seconds| seconds * 1e9 / row.units as f64)
        });
        let (ours, theirs) = (ours.unwrap(), theirs.unwrap());
        self.ratios.push((name.into(), theirs / ours));
        self.report(name, against, [ours, theirs], floor, goal);
    }

    /// Prints a row. Less is better in `figures`: ours, then theirs.
    pub fn report(
        &self,
        name: &str,
        against: &str,
        [ours, theirs]: [f64; 2],
        floor: Option<f64>,
        goal: f64,
    ) {
        let (ratio, floor) =
            (theirs / ours, floor.map_or(String::new(), |floor| format!("{floor:.1}")));
        let verdict = if ratio < goal { " missed" } else { "" };
        println!(
            "| {name} | {against} | {ours:.1} | {theirs:.1} | {floor} | {ratio:.2}x | {goal}x{verdict} |"
        );
    }
}

pub fn median(figures: impl Iterator<Item = f64>) -> Option<f64> {
    let mut figures: Vec<_> = figures.collect();
    figures.sort_by(f64::total_cmp);
    figures.get(figures.len() / 2).copied()
}

/// The CPU time that the server's main thread has used.
pub fn used_seconds(client: &mut Client) -> f64 {
    let info = client.run("INFO cpu");
    info.lines()
        .filter_map(|line| line.split_once("_main_thread:"))
        .map(|(_, seconds)| seconds.parse::<f64>().unwrap())
        .sum()
}

fn cpu_seconds(server: &Server, work: &Work) -> f64 {
    let mut client = server.client();
    client.check("FLUSHALL", "OK");
    work.setup.send(server);
    let before = used_seconds(&mut client);
    work.timed.send(server);
    used_seconds(&mut client) - before
}
