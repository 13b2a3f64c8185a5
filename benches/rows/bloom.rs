use crate::bench::{Bench, Peer, Row, Work};
use crate::pipeline::Pipeline;
use std::ops::Range;

const REDISBLOOM: (Peer, &str) = (Peer::RedisBloom, "RedisBloom");
const MILLION: u64 = 1_000_000;

#[derive(Clone, Copy, PartialEq)]
enum Job {
    Add,
    Hit,
    Miss,
}

const JOBS: [(Job, &str); 3] = [(Job::Add, "add"), (Job::Hit, "hit"), (Job::Miss, "miss")];

impl Job {
    fn ids(self) -> Range<u64> {
        if self == Self::Miss { MILLION..2 * MILLION } else { 0..MILLION }
    }

    fn pick<'a>(self, add: &'a str, look_up: &'a str) -> &'a str {
        if self == Self::Add { add } else { look_up }
    }

    /// `timed` on the filter that `creation` makes, filled first unless the job is to fill it.
    fn work(self, creation: &str, timed: Pipeline) -> Work {
        let fill = Pipeline::of_items(
            "BF.MADD k",
            if self == Self::Add { 0..0 } else { 0..MILLION },
            1000,
        );
        Work { setup: Pipeline::of([creation]).then(&fill), timed }
    }

    fn listed(self, creation: &str, batch: u64) -> Work {
        let command = if batch == 1 {
            self.pick("BF.ADD k", "BF.EXISTS k")
        } else {
            self.pick("BF.MADD k", "BF.MEXISTS k")
        };
        self.work(creation, Pipeline::of_items(command, self.ids(), batch))
    }

    fn versus(self, ours: &str, theirs: &str, batch: u64) -> Row {
        let floor = Pipeline::of_items(
            if batch == 1 { self.pick("FLOOR.WRITE k", "FLOOR.ONE k") } else { "FLOOR.EACH k" },
            self.ids(),
            batch,
        );
        Row {
            units: MILLION,
            ours: self.listed(ours, batch),
            theirs: self.listed(theirs, batch),
            floor: Some(floor),
        }
    }
}

pub fn run(bench: &mut Bench) {
    let (grown, small, large) =
        ("BF.RESERVE k 0.01 100", "BF.RESERVE k 0.01 1000000", "BF.RESERVE k 0.01 100000000");
    for (filter, ours, theirs, goal) in [
        ("grown from 100", grown, grown, 3.0),
        ("capacity 100M", large, large, 2.5),
        ("capacity 100M, its layout", "SBX.BFNEW k redisbloom 0.01 100000000 2", large, 1.5),
        ("capacity 1M", small, small, 1.7),
    ] {
        for (job, verb) in JOBS {
            bench.compare(&format!("BF {verb} by 100, {filter}"), REDISBLOOM, goal, || {
                job.versus(ours, theirs, 100)
            });
        }
    }
    for (job, verb) in JOBS {
        bench.compare(&format!("BF {verb}, single, capacity 1M"), REDISBLOOM, 0.95, || {
            job.versus(small, small, 1)
        });
    }
    for (job, verb) in JOBS {
        bench.compare(&format!("BF {verb}, single, capacity 10,000"), REDISBLOOM, 0.95, || {
            let repeated = |command| {
                (0..100).fold(Pipeline::default(), |all, _| {
                    all.then(&Pipeline::of_items(
                        command,
                        job.ids().start..job.ids().start + 10_000,
                        1,
                    ))
                })
            };
            let mut setup = Pipeline::of(["BF.RESERVE k 0.01 10000"]);
            let mut timed = repeated("BF.EXISTS k");
            if job == Job::Add {
                timed = (0..100).fold(Pipeline::default(), |all, _| {
                    all.then(&Pipeline::of(["DEL k"])).then(&setup).then(&Pipeline::of_items(
                        "BF.ADD k",
                        0..10_000,
                        1,
                    ))
                });
            }
            setup = setup.then(&Pipeline::of_items("BF.MADD k", 0..10_000, 1000));
            let work = Work { setup, timed };
            Row {
                units: MILLION,
                ours: work.clone(),
                theirs: work,
                floor: Some(repeated(job.pick("FLOOR.WRITE k", "FLOOR.ONE k"))),
            }
        });
    }
    for (form, ending) in [("LINES", "\n"), ("PACKED 16", "")] {
        for (filter, creation, goal) in
            [("capacity 100M", large, 10.0), ("capacity 1M", small, 6.0)]
        {
            for (job, verb) in JOBS {
                bench.compare(
                    &format!("BF {verb}, {form} by 1,000, {filter}"),
                    REDISBLOOM,
                    goal,
                    || {
                        let timed = Pipeline::of_blobs(
                            &format!("{} k {form}", job.pick("BF.INSERT", "BF.CHECK")),
                            job.ids(),
                            1000,
                            ending,
                        );
                        Row {
                            units: MILLION,
                            ours: job.work(creation, timed),
                            theirs: job.listed(creation, 1000),
                            floor: None,
                        }
                    },
                );
            }
        }
    }
    // The first million items also pay the kernel for every page of a large filter.
    for (form, ending) in [("LINES", "\n"), ("PACKED 16", "")] {
        bench.compare(
            &format!("BF add a second million, {form} by 1,000, capacity 100M"),
            REDISBLOOM,
            10.0,
            || Row {
                units: MILLION,
                ours: Job::Miss.work(
                    large,
                    Pipeline::of_blobs(
                        &format!("BF.INSERT k {form}"),
                        Job::Miss.ids(),
                        1000,
                        ending,
                    ),
                ),
                theirs: Job::Miss
                    .work(large, Pipeline::of_items("BF.MADD k", Job::Miss.ids(), 1000)),
                floor: None,
            },
        );
    }
    for (job, verb) in JOBS {
        bench.compare(
            &format!("BF {verb} by 100, ageing"),
            (Peer::Sluicebox, "our plain filter"),
            0.5,
            || Row {
                units: MILLION,
                ours: ageing(job),
                theirs: job.listed(small, 100),
                floor: None,
            },
        );
    }
}

/// An ageing filter in its steady state, with all five generations in use.
fn ageing(job: Job) -> Work {
    const QUARTER_MS: u64 = 1_000_000_000;
    // Times in the future, so that only the benchmark moves the filter on.
    let age =
        |quarter: u64| Pipeline::of([format!("SBX.BFAGE k {}", (10_000 + quarter) * QUARTER_MS)]);
    let feed = |quarters: Range<u64>, first_id: u64| {
        let ids = |index: u64| first_id + index * MILLION / 4..first_id + (index + 1) * MILLION / 4;
        quarters.zip(0..).fold(Pipeline::default(), |all, (quarter, index)| {
            all.then(&age(quarter)).then(&Pipeline::of_items("BF.MADD k", ids(index), 100))
        })
    };
    let setup = Pipeline::of([format!("BF.RESERVE k 0.01 1000000 WINDOW {}", QUARTER_MS / 250)])
        .then(&feed(0..4, 9 * MILLION));
    match job {
        Job::Add => Work { setup, timed: feed(4..8, 0) },
        _ => Work {
            setup: setup.then(&feed(4..8, 0)),
            timed: Pipeline::of_items("BF.MEXISTS k", job.ids(), 100),
        },
    }
}
