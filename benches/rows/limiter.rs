use crate::bench::{Bench, Peer, Row, Work};
use crate::pipeline::Pipeline;

const KEYS: u64 = 10_000;
const CALLS: u64 = 200_000;

/// `commands` for each call, spread over the keys, after one round that creates them.
fn work<const N: usize>(commands: impl Fn(u64, u64) -> [String; N]) -> Work {
    let calls = |calls: std::ops::Range<u64>| {
        Pipeline::of(calls.flat_map(|call| commands(call * 7919 % KEYS, call)))
    };
    Work { setup: calls(0..KEYS), timed: calls(KEYS..KEYS + CALLS) }
}

fn floor(arguments: impl Fn(u64) -> String) -> Option<Pipeline> {
    Some(work(|key, _| [format!("FLOOR.ONE {}", arguments(key))]).timed)
}

pub fn run(bench: &mut Bench) {
    for (outcome, quota, goal) in [("allowed", "1000 1 60", 2.0), ("denied", "0 1 600", 1.8)] {
        bench.compare(
            &format!("CL.THROTTLE, {outcome}"),
            (Peer::RedisCell, "redis-cell"),
            goal,
            || {
                let ours = work(|key, _| [format!("CL.THROTTLE user:{key} {quota}")]);
                Row {
                    units: CALLS,
                    theirs: ours.clone(),
                    ours,
                    floor: floor(|key| format!("user:{key} {quota}")),
                }
            },
        );
    }
    bench.compare("CL.WINDOW, allowed", (Peer::Stock, "a sorted set in MULTI"), 2.5, || Row {
        units: CALLS,
        ours: work(|key, _| [format!("CL.WINDOW user:{key} 1000 60")]),
        theirs: work(|key, call| {
            let now_ms = 1_800_000_000_000 + call / 100;
            [
                "MULTI".into(),
                format!("ZADD user:{key} {now_ms} {now_ms}-{call}"),
                format!("ZREMRANGEBYSCORE user:{key} 0 {}", now_ms - 60_000),
                format!("ZCARD user:{key}"),
                format!("EXPIRE user:{key} 60"),
                "EXEC".into(),
            ]
        }),
        floor: floor(|key| format!("user:{key} 1000 60")),
    });
    bench.compare(
        "CL.ACQUIRE of three rules, allowed",
        (Peer::RedisCell, "three redis-cell calls"),
        2.5,
        || {
            let keys = |key: u64| [format!("user:{key}"), format!("ip:{key}"), "all".into()];
            let rules =
                |key| keys(key).map(|key| format!("{key} GCRA 1000000 60000000000 1")).join(" ");
            Row {
                units: CALLS,
                ours: work(|key, _| [format!("CL.ACQUIRE {}", rules(key))]),
                theirs: work(|key, _| {
                    keys(key).map(|key| format!("CL.THROTTLE {key} 999999 1 60"))
                }),
                floor: floor(rules),
            }
        },
    );
}
