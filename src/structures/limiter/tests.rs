use super::*;
use base::memory::Unlimited;
use base::stored::{Stored, check_codec};
use std::time::Duration;

const START: Duration = Duration::from_secs(1_800_000_000);

/// Assesses a cost, and charges it if it passes.
fn take(bucket: &mut Bucket, rate: Rate, cost: i64, now: Duration) -> Verdict {
    let (verdict, next) = bucket.assess(rate, cost, now);
    if verdict.changes {
        *bucket = next;
    }
    verdict
}

fn admit(log: &mut Log, allowance: Allowance, cost: i64, now: Duration) -> Verdict {
    let verdict = log.assess(allowance, cost, now);
    if verdict.changes {
        log.reserve(&Unlimited).unwrap();
        log.charge(allowance.period_ms, cost, now);
    }
    verdict
}

fn random_cost(random: &mut fastrand::Rng, limit: u64) -> i64 {
    let limit = limit as i64;
    if random.u8(..4) == 0 { random.i64(-limit - 1..=limit + 1) } else { 1 }
}

#[test]
fn a_bucket_follows_a_naive_token_count() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let (limit, count, period_us) =
            (random.u64(1..20), random.u64(1..50), random.u64(1..10) * 1_000_000);
        let rate = Rate::new(limit, count, Duration::from_micros(period_us)).unwrap();
        // A token is `period_us` grains, and `count` grains arrive each microsecond.
        let (token, full) = (period_us as i64, (limit * period_us) as i64);
        let (mut bucket, mut grains, mut now) = (Bucket::default(), full, START);
        for _ in 0..300 {
            let pause = if random.bool() { 0 } else { random.u64(..3 * period_us / count) };
            now += Duration::from_micros(pause);
            grains = full.min(grains + (pause * count) as i64);
            let cost = random_cost(&mut random, limit);
            let time_for = |grains: i64| (grains as u64).div_ceil(count * 1000);
            let wait = match cost * token {
                price if price > full => Wait::Forever,
                price if price > grains => Wait::Millis(time_for(price - grains)),
                price => {
                    grains = full.min(grains - price);
                    Wait::None
                }
            };
            let verdict = take(&mut bucket, rate, cost, now);
            assert_eq!(
                (verdict.wait, verdict.standing),
                (
                    wait,
                    Standing {
                        remaining: (grains / token) as u64,
                        reset_ms: time_for(full - grains)
                    }
                )
            );
        }
    }
}

#[test]
fn fast_rates_are_exact() {
    for per_second in [600_000, 2_000_000, 700_000_000] {
        let (mut bucket, rate) =
            (Bucket::default(), Rate::new(per_second, per_second, Duration::from_secs(1)).unwrap());
        assert_eq!(take(&mut bucket, rate, 1, START).standing.remaining, per_second - 1);
        assert_eq!(
            take(&mut bucket, rate, per_second as i64 - 1, START).standing,
            Standing { remaining: 0, reset_ms: 1000 }
        );
        assert_eq!(
            take(&mut bucket, rate, 0, START + Duration::from_millis(500)).standing.remaining,
            per_second / 2
        );
    }
}

#[test]
fn extreme_arguments_do_not_overflow() {
    let sizes = [1, 2, 1 << 31, 1 << 50, i64::MAX as u64];
    let mut bucket = Bucket::default();
    for (limit, count, period) in sizes
        .into_iter()
        .flat_map(|a| sizes.into_iter().flat_map(move |b| sizes.map(|c| (a, b, c))))
    {
        let Ok(rate) = Rate::new(limit, count, Duration::from_secs(period)) else { continue };
        for cost in [i64::MAX, limit as i64, 0, -1, i64::MIN, limit as i64] {
            assert!(take(&mut bucket, rate, cost, START).standing.remaining <= limit);
            assert!(bucket.expiry_ms().unwrap_or(0) <= i64::MAX as u64);
            assert_eq!(Bucket::from_bytes(bucket.to_bytes()), Ok(bucket));
        }
    }
}

#[test]
fn only_nineteen_digits_are_redis_cells() {
    assert_eq!(
        Bucket::from_redis_cell(b"1800000000000000001").unwrap().expiry_ms(),
        Some(1_800_000_000_001)
    );
    for text in ["", "42", "+800000000000000001", "18000000000000000011", "180000000000000000x"] {
        assert_eq!(Bucket::from_redis_cell(text.as_bytes()), None);
    }
}

#[test]
fn a_window_follows_a_naive_list_of_times() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..300 {
        let allowance = Allowance { limit: random.u64(1..40), period_ms: random.u64(1..5000) };
        let period = Duration::from_millis(allowance.period_ms);
        let (mut log, mut units, mut now) = (Log::default(), Vec::<Duration>::new(), START);
        for _ in 0..500 {
            now += Duration::from_micros(if random.bool() {
                0
            } else {
                random.u64(..allowance.period_ms * 3000 / allowance.limit)
            });
            units.retain(|&time| time + period > now);
            let until_gone =
                |time: Duration| (time + period - now).as_micros().div_ceil(1000) as u64;
            let cost = random_cost(&mut random, allowance.limit);
            let wanted = units.len().saturating_add_signed(cost as isize);
            let wait = match wanted.checked_sub(allowance.limit as usize + 1) {
                _ if cost > allowance.limit as i64 => Wait::Forever,
                Some(last_to_go) => Wait::Millis(until_gone(units[last_to_go])),
                None => {
                    units.resize(wanted, now);
                    Wait::None
                }
            };
            let standing = Standing {
                remaining: allowance.limit - units.len() as u64,
                reset_ms: units.last().map_or(0, |&time| until_gone(time)),
            };
            let verdict = admit(&mut log, allowance, cost, now);
            assert_eq!((verdict.wait, verdict.standing), (wait, standing));
        }
    }
}

#[test]
fn denied_calls_do_not_count() {
    let allowance = Allowance { limit: 3, period_ms: 5000 };
    let passes = |calls: u32, gap: Duration| {
        let mut log = Log::default();
        (0..calls)
            .filter(|&call| admit(&mut log, allowance, 1, START + gap * call).wait == Wait::None)
            .count()
    };
    assert_eq!(passes(20, Duration::ZERO), 3);
    assert_eq!(passes(60, Duration::from_secs(1)), 36);
}

#[test]
fn running_totals_wrap_safely() {
    let (mut log, allowance) =
        (Log::default(), Allowance { limit: MAX_WINDOW_LIMIT, period_ms: 2000 });
    for second in 1..50 {
        let verdict = admit(
            &mut log,
            allowance,
            MAX_WINDOW_LIMIT as i64 / 2,
            START + Duration::from_secs(second),
        );
        assert_eq!((verdict.wait, verdict.standing.remaining == 0), (Wait::None, second > 1));
    }
    check_codec(&log, |_| ());
}

#[test]
fn a_log_takes_at_most_sixteen_bytes_a_call_and_gives_them_back() {
    let (mut log, allowance) = (Log::default(), Allowance { limit: 1_000_000, period_ms: 60_000 });
    for call in 1..=1_000_000 {
        assert_eq!(
            admit(&mut log, allowance, 1, START + Duration::from_micros(call)).wait,
            Wait::None
        );
        assert!(log.heap_bytes() as u64 <= if call <= 3 { 0 } else { 16 * call });
    }
    admit(&mut log, allowance, 1, START + Duration::from_secs(100));
    assert_eq!((log.heap_bytes(), size_of::<Log>()), (0, 40));
}

#[test]
fn a_clock_that_steps_back_locks_out_for_no_longer_than_the_step() {
    let (step, period) = (Duration::from_secs(3600), Duration::from_secs(10));
    let (mut bucket, rate) = (Bucket::default(), Rate::new(1, 1, period).unwrap());
    take(&mut bucket, rate, 1, START);
    assert_eq!(take(&mut bucket, rate, 1, START - step).wait, Wait::Millis(3_610_000));

    let (mut log, allowance) = (Log::default(), Allowance { limit: 2, period_ms: 10_000 });
    admit(&mut log, allowance, 1, START);
    assert_eq!(admit(&mut log, allowance, 1, START - step).wait, Wait::None);
    assert_eq!(admit(&mut log, allowance, 1, START - step).wait, Wait::Millis(3_610_000));
}

#[test]
fn damaged_encodings_are_errors_or_limiters() {
    let (mut bucket, rate) = (Bucket::default(), Rate::new(9, 3, Duration::from_secs(7)).unwrap());
    let (mut log, allowance) = (Log::default(), Allowance { limit: 9, period_ms: 7000 });
    for second in 0..5 {
        take(&mut bucket, rate, 1, START);
        admit(&mut log, allowance, 1, START + Duration::from_secs(second));
    }
    let (costs, now) = ([3, 9, -2, 0, 1], START + Duration::from_secs(8));
    check_codec(&bucket, |mut bucket| {
        costs.into_iter().for_each(|cost| _ = take(&mut bucket, rate, cost, now))
    });
    check_codec(&log, |mut log| {
        costs.into_iter().for_each(|cost| _ = admit(&mut log, allowance, cost, now))
    });
}
