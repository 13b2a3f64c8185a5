//! Cuckoo filters, count-min sketches, top-k and t-digests, all against RedisBloom.

use crate::bench::{Bench, Peer, Row, Work};
use crate::pipeline::{Pipeline, batches, item};
use std::ops::Range;

const ITEMS: u64 = 400_000;
const CALLS: u64 = 60_000;

/// The goal of every command that has no higher one.
const LEVEL: f64 = 0.95;

/// Runs the same commands on both sides. `timed` builds them from their first words, which for
/// the floor are `floor`.
fn compare(
    bench: &mut Bench,
    (name, goal, units): (&str, f64, u64),
    setup: impl FnOnce() -> Pipeline,
    (command, floor): (&str, Option<&str>),
    timed: impl Fn(&str) -> Pipeline,
) {
    bench.compare(name, (Peer::RedisBloom, "RedisBloom"), goal, || {
        let work = Work { setup: setup(), timed: timed(command) };
        Row { units, ours: work.clone(), theirs: work, floor: floor.map(timed) }
    });
}

/// A row for each of `commands`, in which `{}` is the number of the call.
fn singles(bench: &mut Bench, setup: impl Fn() -> Pipeline, commands: &[&str]) {
    for command in commands {
        let name = format!("{}, single", command.split(' ').next().unwrap());
        compare(bench, (&name, LEVEL, CALLS), &setup, (command, None), |command| {
            Pipeline::of((0..CALLS).map(|call| command.replace("{}", &call.to_string())))
        });
    }
}

/// `command` with the words for each of `ids`, 100 ids at a time.
fn by_100<const N: usize>(
    command: &str,
    ids: Range<u64>,
    words: impl Fn(u64) -> [String; N],
) -> Pipeline {
    let mut pipeline = Pipeline::default();
    batches(ids, 100).for_each(|ids| pipeline.push(command, ids.flat_map(&words)));
    pipeline
}

fn fraction(id: u64) -> f64 {
    fastrand::Rng::with_seed(id).f64()
}

/// One of a million items, by Zipf's law.
fn skewed_item(id: u64) -> String {
    item(1e6f64.powf(fraction(id)) as u64)
}

fn latency(id: u64) -> [String; 1] {
    [format!("{:.3}", 10.0 / (1.0 - fraction(id)).sqrt())]
}

pub fn run(bench: &mut Bench) {
    cuckoo(bench);
    count_min(bench);
    top_k(bench);
    t_digest(bench);
}

fn cuckoo(bench: &mut Bench) {
    let filled = |capacity: u64, ids| {
        Pipeline::of([format!("CF.RESERVE k {capacity}")]).then(&Pipeline::of_items(
            "CF.INSERT k ITEMS",
            ids,
            1000,
        ))
    };
    for (name, command, ids, goal) in [
        ("CF.INSERT", "CF.INSERT k ITEMS", ITEMS..2 * ITEMS, 2.0),
        ("CF.INSERTNX", "CF.INSERTNX k ITEMS", ITEMS..2 * ITEMS, LEVEL),
        ("CF.MEXISTS hit", "CF.MEXISTS k", 0..ITEMS, 2.0),
        ("CF.MEXISTS miss", "CF.MEXISTS k", ITEMS..2 * ITEMS, 2.0),
    ] {
        compare(
            bench,
            (&format!("{name} by 100, 256 MB"), goal, ITEMS),
            || filled(1 << 28, 0..ITEMS),
            (command, Some("FLOOR.EACH k")),
            |command| Pipeline::of_items(command, ids.clone(), 100),
        );
    }
    let grown = ("CF.INSERT by 100, grown from 32,768", LEVEL, ITEMS);
    compare(
        bench,
        grown,
        || filled(1 << 15, 0..0),
        ("CF.INSERT k ITEMS", None),
        |command| Pipeline::of_items(command, 0..ITEMS, 100),
    );
    let numbers = |capacity| {
        filled(capacity, 0..0).then(&by_100("CF.INSERT k ITEMS", 0..CALLS, |id| [id.to_string()]))
    };
    singles(
        bench,
        || numbers(1 << 19),
        &["CF.ADD k new{}", "CF.ADDNX k new{}", "CF.EXISTS k {}", "CF.COUNT k {}", "CF.DEL k {}"],
    );
    compare(
        bench,
        ("CF.DEL, grown", LEVEL, CALLS),
        || numbers(1 << 14),
        ("CF.DEL k", None),
        |command| Pipeline::of((0..CALLS).map(|id| format!("{command} {id}"))),
    );
    singles(
        bench,
        || filled(64, 0..300),
        &["CF.RESERVE k{} 1000", "CF.COMPACT k", "CF.INFO k", "CF.DEBUG k", "CF.SCANDUMP k 1"],
    );
    for (bytes, keys) in [(1 << 10, 30_000), (1 << 22, 10)] {
        let row = (&*format!("CF.LOADCHUNK, header and {} KB", bytes >> 10), LEVEL, keys);
        compare(bench, row, Pipeline::default, ("CF.LOADCHUNK", None), |command| {
            let counts = [bytes, bytes / 2, 0, 1].map(u64::to_le_bytes);
            let header = [counts.as_flattened(), &[2, 0, 20, 0, 1, 0]].concat();
            let mut pipeline = Pipeline::default();
            for key in 0..keys {
                pipeline.push(&format!("{command} k{key} 1"), [&header]);
                pipeline
                    .push(&format!("{command} k{key} {}", bytes + 1), [vec![7; bytes as usize]]);
            }
            pipeline
        });
    }
}

fn count_min(bench: &mut Bench) {
    let increments = |command: &str, ids| by_100(command, ids, |id| [item(id), "1".into()]);
    let filled = |key: &str, width: u64, ids| {
        Pipeline::of([format!("CMS.INITBYDIM {key} {width} 7")])
            .then(&increments(&format!("CMS.INCRBY {key}"), ids))
    };
    let large = || filled("k", 5_000_000, 0..50_000);
    let floor = Some("FLOOR.EACH k");
    // No floor: that command would reply to each increment as well as to each item.
    let row = ("CMS.INCRBY by 100, 140 MB", 2.0, ITEMS);
    compare(bench, row, large, ("CMS.INCRBY k", None), |command| increments(command, 0..ITEMS));
    compare(
        bench,
        ("CMS.QUERY by 100, 140 MB", 2.0, ITEMS),
        large,
        ("CMS.QUERY k", floor),
        |command| Pipeline::of_items(command, 0..ITEMS, 100),
    );
    for (width, merges) in [(2000, 2000), (500_000, 6)] {
        compare(
            bench,
            (&format!("CMS.MERGE of 2, {width} x 7"), 2.0, merges),
            || {
                ["k", "a", "b"]
                    .iter()
                    .fold(Pipeline::default(), |all, key| all.then(&filled(key, width, 0..9000)))
            },
            ("CMS.MERGE k 2 a b WEIGHTS 1", None),
            |command| Pipeline::of((0..merges).map(|weight| format!("{command} {weight}"))),
        );
    }
    singles(
        bench,
        || filled("k", 2000, 0..1000),
        &[
            "CMS.INITBYDIM k{} 50 5",
            "CMS.INITBYPROB k{} 0.04 0.04",
            "CMS.INCRBY k {} 1",
            "CMS.QUERY k {}",
            "CMS.INFO k",
        ],
    );
}

fn top_k(bench: &mut Bench) {
    let stream = |command: &str, ids| by_100(command, ids, |id| [skewed_item(id)]);
    let filled = |shape: &str| {
        Pipeline::of([format!("TOPK.RESERVE k 100 {shape}")]).then(&stream("TOPK.ADD k", 0..50_000))
    };
    for (name, command, shape, goal) in [
        ("TOPK.ADD by 100, k = 100, 8 x 7", "TOPK.ADD k", "", 2.0),
        ("TOPK.ADD by 100, k = 100, 2000 x 7", "TOPK.ADD k", "2000 7 0.9", 2.0),
        ("TOPK.QUERY by 100", "TOPK.QUERY k", "2000 7 0.9", LEVEL),
        ("TOPK.COUNT by 100", "TOPK.COUNT k", "2000 7 0.9", LEVEL),
    ] {
        compare(
            bench,
            (name, goal, ITEMS),
            || filled(shape),
            (command, Some("FLOOR.EACH k")),
            |command| stream(command, ITEMS..2 * ITEMS),
        );
    }
    let row = ("TOPK.INCRBY by 100, increments to 9", LEVEL, ITEMS);
    compare(
        bench,
        row,
        || filled("2000 7 0.9"),
        ("TOPK.INCRBY k", None),
        |command| by_100(command, 0..ITEMS, |id| [skewed_item(id), (1 + id % 9).to_string()]),
    );
    let row = ("TOPK.LIST, k = 100", LEVEL, 5000);
    compare(
        bench,
        row,
        || filled("2000 7 0.9"),
        ("TOPK.LIST k WITHCOUNT", None),
        |command| Pipeline::of([command; 5000]),
    );
    singles(
        bench,
        || filled("2000 7 0.9"),
        &[
            "TOPK.RESERVE k{} 10",
            "TOPK.ADD k {}",
            "TOPK.INCRBY k {} 3",
            "TOPK.QUERY k {}",
            "TOPK.COUNT k {}",
            "TOPK.INFO k",
        ],
    );
}

fn t_digest(bench: &mut Bench) {
    let filled = |keys: u64| {
        (0..keys).fold(Pipeline::default(), |all, key| {
            all.then(&Pipeline::of([format!("TDIGEST.CREATE k{key}")])).then(&by_100(
                &format!("TDIGEST.ADD k{key}"),
                key * 9000..(key + 1) * 9000,
                latency,
            ))
        })
    };
    let commands = ("TDIGEST.ADD k0", Some("FLOOR.WRITE k0"));
    compare(
        bench,
        ("TDIGEST.ADD by 100", 2.0, ITEMS),
        || filled(1),
        commands,
        |command| by_100(command, 0..ITEMS, latency),
    );
    for (name, other) in [("QUANTILE", "TDIGEST.QUANTILE k0 0.99"), ("RESET", "TDIGEST.RESET k0")] {
        let row = (&*format!("TDIGEST.ADD and {name} in turn"), LEVEL, CALLS);
        compare(
            bench,
            row,
            || filled(1),
            ("TDIGEST.ADD k0", None),
            |command| {
                let both = |id| [format!("{command} {}", latency(id)[0]), other.into()];
                Pipeline::of((0..CALLS / 2).flat_map(both))
            },
        );
    }
    for (sources, form, option) in
        [(2, "into the last", ""), (2, "overriding", "OVERRIDE"), (10, "overriding", "OVERRIDE")]
    {
        compare(
            bench,
            (&format!("TDIGEST.MERGE of {sources}, {form}"), 2.0, 10_000),
            || filled(11),
            ("TDIGEST.MERGE all", Some("FLOOR.WRITE all")),
            |command| {
                Pipeline::of((0..10_000).map(|call| {
                    let keys: Vec<_> =
                        (call..call + sources).map(|key| format!("k{}", key % 11)).collect();
                    format!("{command} {sources} {} {option}", keys.join(" "))
                }))
            },
        );
    }
    singles(
        bench,
        || filled(1),
        &[
            "TDIGEST.CREATE n{} COMPRESSION 10",
            "TDIGEST.ADD k0 1.{}7",
            "TDIGEST.MIN k0",
            "TDIGEST.MAX k0",
            "TDIGEST.QUANTILE k0 0.{}",
            "TDIGEST.CDF k0 15.{}",
            "TDIGEST.RANK k0 15.{}",
            "TDIGEST.REVRANK k0 15.{}",
            "TDIGEST.BYRANK k0 4000",
            "TDIGEST.BYREVRANK k0 4000",
            "TDIGEST.TRIMMED_MEAN k0 0.1 0.9",
            "TDIGEST.INFO k0",
        ],
    );
}
