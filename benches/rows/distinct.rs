use crate::bench::{Bench, Peer, Row, Work};
use crate::pipeline::{Pipeline, batches, item};

const MILLION: u64 = 1_000_000;

/// The same work for our commands and for their PF namesakes; `work` is given the prefix.
fn versus(units: u64, floor: Option<Pipeline>, work: impl Fn(&str) -> Work) -> Row {
    Row { units, ours: work("HLL."), theirs: work("PF"), floor }
}

fn large_counters(prefix: &str, count: u64, items: u64) -> Pipeline {
    let counter = |key| {
        Pipeline::of_items(
            &format!("{prefix}ADD k{key}"),
            (key + 9) * MILLION..(key + 9) * MILLION + items,
            1000,
        )
    };
    (0..count).fold(Pipeline::default(), |all, key| all.then(&counter(key)))
}

pub fn run(bench: &mut Bench) {
    bench.compare("HLL.ADD, single, large counter", (Peer::Stock, "PFADD"), 0.95, || {
        versus(MILLION, Some(Pipeline::of_items("FLOOR.ONE k0", 0..MILLION, 1)), |prefix| Work {
            setup: large_counters(prefix, 1, 100_000),
            timed: Pipeline::of_items(&format!("{prefix}ADD k0"), 0..MILLION, 1),
        })
    });
    bench.compare("HLL.ADD by 100, filling counters of 1,000", (Peer::Stock, "PFADD"), 4.0, || {
        let fill = |command: &str| {
            let mut pipeline = Pipeline::default();
            batches(0..MILLION, 100).for_each(|ids| {
                pipeline.push(&format!("{command} k{}", ids.start / 1000), ids.map(item))
            });
            pipeline
        };
        versus(MILLION, Some(fill("FLOOR.ONE")), |prefix| Work {
            timed: fill(&format!("{prefix}ADD")),
            ..Work::default()
        })
    });
    bench.compare(
        "HLL.ADD of 100 then HLL.COUNT, large counter",
        (Peer::Stock, "PFADD, PFCOUNT"),
        2.0,
        || {
            versus(MILLION, Some(Pipeline::of_items("FLOOR.ONE k0", 0..MILLION, 100)), |prefix| {
                let mut timed = Pipeline::default();
                for ids in batches(0..MILLION, 100) {
                    timed.push(&format!("{prefix}ADD k0"), ids.map(item));
                    timed.push(&format!("{prefix}COUNT"), ["k0"]);
                }
                Work { setup: large_counters(prefix, 1, 100_000), timed }
            })
        },
    );
    for (counters, goal) in [(2, 1.0), (30, 1.5)] {
        bench.compare(
            &format!("HLL.COUNT over {counters} large counters, a call"),
            (Peer::Stock, "PFCOUNT"),
            goal,
            || {
                let keys: String = (0..counters).map(|key| format!(" k{key}")).collect();
                versus(3000, None, |prefix| Work {
                    setup: large_counters(prefix, counters, 50_000),
                    timed: Pipeline::of(vec![format!("{prefix}COUNT{keys}"); 3000]),
                })
            },
        );
    }
    bench.compare("HLL.INSERT, LINES by 1,000", (Peer::Stock, "PFADD by 1,000"), 5.0, || Row {
        ours: Work {
            setup: large_counters("HLL.", 1, 100_000),
            timed: Pipeline::of_blobs("HLL.INSERT k0 LINES", 0..MILLION, 1000, "\n"),
        },
        theirs: Work {
            setup: large_counters("PF", 1, 100_000),
            timed: Pipeline::of_items("PFADD k0", 0..MILLION, 1000),
        },
        units: MILLION,
        floor: Some(Pipeline::of_blobs("FLOOR.ONE k0 LINES", 0..MILLION, 1000, "\n")),
    });
}
