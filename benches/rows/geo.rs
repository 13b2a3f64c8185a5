//! The rows of an area share one pair of indexes, as a million stock members take seconds to add.

use crate::bench::{Bench, median, rounds, used_seconds};
use crate::harness::{Server, Setup, library};
use crate::pipeline::{Pipeline, batches};
use fastrand::Rng;
use std::cell::LazyCell;

const MEMBERS: u64 = 1_000_000;
const MOVES: u64 = 100_000;
const SIDES: [&str; 2] = ["GEO.", "GEO"];

#[derive(Clone, Copy)]
struct Area {
    name: &'static str,
    position: fn(&mut Rng) -> (f64, f64),
    /// The radius in metres that holds about ten members.
    radius_of_ten: f64,
}

/// 33 km each way.
const CITY: Area = Area {
    name: "city",
    position: |random| (2.125 + 0.45 * random.f64(), 48.7 + 0.3 * random.f64()),
    radius_of_ten: 59.0,
};

/// Even by area, up to 80 degrees.
const GLOBE: Area = Area {
    name: "globe",
    position: |random| {
        (360.0 * random.f64() - 180.0, (1.97 * random.f64() - 0.985).asin().to_degrees())
    },
    radius_of_ten: 40_000.0,
};

impl Area {
    fn place(self, random: &mut Rng) -> String {
        let (lon, lat) = (self.position)(random);
        format!("{lon:.6} {lat:.6}")
    }

    /// Places `count` members by the hundred, in an order that depends on `seed`.
    fn additions(self, count: u64, seed: u64) -> [Pipeline; 2] {
        let mut random = Rng::with_seed(seed);
        let mut member =
            |n| format!("{} m{} ", self.place(&mut random), (n * 7919 + seed) % MEMBERS);
        let batches: Vec<String> =
            batches(0..count, 100).map(|ids| ids.map(&mut member).collect()).collect();
        SIDES.map(|side| Pipeline::of(batches.iter().map(|batch| format!("{side}ADD k {batch}"))))
    }

    fn searches(self, side: &str, count: u64, options: &str) -> Pipeline {
        let mut random = Rng::with_seed(count);
        let search = |_| format!("{side}SEARCH k FROMLONLAT {} {options}", self.place(&mut random));
        Pipeline::of((0..count).map(search))
    }
}

/// Our server and a stock one, each with a million members.
struct Loaded {
    servers: [Server; 2],
    additions: [Pipeline; 2],
    bytes: [f64; 2],
}

impl Loaded {
    fn new(area: Area) -> Self {
        let servers = [vec![library("sluicebox")], vec![]]
            .map(|modules| Setup { modules, ..Setup::bare() }.config("slowlog-max-len 0").start());
        let additions = area.additions(MEMBERS, 0);
        let bytes = [0, 1].map(|side| {
            let used = || servers[side].client().info_number("used_memory");
            let before = used();
            additions[side].send(&servers[side]);
            (used() - before) as f64 / MEMBERS as f64
        });
        Self { servers, additions, bytes }
    }

    /// The median cost of what `work` gives for each round: commands for each side, and their units.
    fn time(&self, work: impl Fn(u64) -> [(Pipeline, u64); 2]) -> [f64; 2] {
        let time_round = |round| {
            let work = work(round);
            [0, 1].map(|side| cost(&self.servers[side], &work[side].0, work[side].1))
        };
        let costs: Vec<_> = (1..=rounds() as u64).map(time_round).collect();
        [0, 1].map(|side| median(costs.iter().map(|round| round[side])).unwrap())
    }
}

/// Server CPU in nanoseconds for each unit.
fn cost(server: &Server, commands: &Pipeline, units: u64) -> f64 {
    let before = used_seconds(&mut server.client());
    commands.send(server);
    (used_seconds(&mut server.client()) - before) * 1e9 / units as f64
}

pub fn run(bench: &mut Bench) {
    for area in [CITY, GLOBE] {
        let loaded = LazyCell::new(|| Loaded::new(area));
        let row = |work: &str, against: &str, goal, measure: &dyn Fn(&Loaded) -> [f64; 2]| {
            let name = format!("GEO{work}, 1M in the {}", area.name);
            if bench.wants(&name) {
                bench.report(&name, against, measure(&loaded), None, goal);
            }
        };
        row(".ADD by 100, new", "GEOADD", 2.0, &|loaded| {
            loaded.time(|_| {
                loaded.servers.iter().for_each(|server| server.client().ok("FLUSHALL"));
                loaded.additions.clone().map(|additions| (additions, MEMBERS))
            })
        });
        row(" bytes a member", "a sorted set", 1.43, &|loaded| loaded.bytes);
        if area.name == CITY.name {
            row(".SEARCH nearest 10", "GEOSEARCH 5 km ASC COUNT 10", 500.0, &|loaded| {
                let sides = [("GEO.", 20_000, ""), ("GEO", 20, "BYRADIUS 5 km ASC")];
                loaded.time(|_| {
                    sides.map(|(side, count, shape)| {
                        (area.searches(side, count, &format!("{shape} COUNT 10")), count)
                    })
                })
            });
        }
        for (found, count) in [(10, 10_000), (100, 2000), (1000, 200)] {
            let radius = area.radius_of_ten * (f64::from(found) / 10.0).sqrt();
            let side = radius * std::f64::consts::PI.sqrt();
            for (shape, options) in [
                ("radius", format!("BYRADIUS {radius} m")),
                ("box", format!("BYBOX {side} {side} m")),
            ] {
                row(&format!(".SEARCH {shape} of {found}"), "GEOSEARCH", 2.0, &|loaded| {
                    loaded.time(|_| SIDES.map(|side| (area.searches(side, count, &options), count)))
                });
            }
        }
        row(".ADD by 100, moves", "GEOADD", 2.0, &|loaded| {
            loaded.time(|round| area.additions(MOVES, round * 99_991).map(|moves| (moves, MOVES)))
        });
    }
}
