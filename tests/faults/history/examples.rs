//! Made-up histories, on which the check must pass what the guarantees allow and nothing else.

use super::caller::{Call, Outcome};
use super::check::check;
use super::layout::Condition;
use super::model::{Key, Operation, Value, number};
use std::ops::Range;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// When the keys are read back.
const END: u64 = 100;

fn at(ms: u64) -> Instant {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    *START + Duration::from_millis(ms)
}

fn call(operation: Operation, during: Range<u64>, reply: u64) -> Call {
    Call {
        is_across_slots: operation.keys.len() > 1,
        operation,
        node: 0,
        sent_at: at(during.start),
        received_by: None,
        ended_at: at(during.end),
        outcome: Outcome::Replied(reply.to_string()),
    }
}

fn set(key: Key, to: u64, during: Range<u64>) -> Call {
    let set = Operation::write("set".into(), vec![key], move |values| {
        values[key] = Some(Value::of(to));
        "*".into()
    });
    call(set, during, 0)
}

/// Stores the sum of the sources in key 0.
fn store(sources: &'static [Key], during: Range<u64>) -> Call {
    let store = Operation::write("store".into(), [&[0], sources].concat(), move |values| {
        values[0] = Some(Value::of(sources.iter().map(|&key| number(values[key])).sum()));
        "*".into()
    });
    call(store, during, 0)
}

/// Whether key 0 may end as `result`, where keys 1 and 2 begin as 1 and 2.
fn may_end_as(result: u64, condition: Condition, race: impl IntoIterator<Item = Call>) -> bool {
    let read = Operation::read("get".into(), vec![0], |values| number(values[0]).to_string());
    let mut calls = vec![set(1, 1, 0..1), set(2, 2, 0..1), call(read, END + 1..END + 2, result)];
    calls.extend(race);
    check(&calls, condition, at(END)).is_ok()
}

fn endings<const N: usize>(condition: Condition, race: impl Fn() -> [Call; N]) -> Vec<u64> {
    (0..32).filter(|&result| may_end_as(result, condition, race())).collect()
}

#[test]
fn a_destination_is_read_and_written_in_one_instant() {
    let race = || [store(&[0, 1], 10..20), store(&[0, 2], 10..20)];
    assert_eq!(endings(Condition::Well, race), [3]);
}

#[test]
fn each_operand_is_read_once_and_at_an_instant_of_its_own() {
    let twice = || [store(&[1, 1], 10..20), set(1, 4, 12..13), set(1, 8, 21..22)];
    assert_eq!(endings(Condition::Well, twice), [2, 8]);
    let apart = || [store(&[1, 2], 10..20), set(1, 4, 12..13), set(2, 8, 14..15)];
    assert_eq!(endings(Condition::Well, apart), [3, 6, 9, 12]);
}

#[test]
fn writes_keep_the_order_in_which_they_were_received() {
    let race = |received_by: u64| {
        [Call { received_by: Some(at(received_by)), ..store(&[1], 10..20) }, store(&[2], 12..20)]
    };
    assert_eq!(endings(Condition::Well, || race(11)), [2]);
    assert_eq!(endings(Condition::Well, || race(13)), [1, 2]);
}

#[test]
fn a_write_without_an_answer_takes_effect_as_its_outcome_says() {
    let ending = |outcome: Outcome| [Call { outcome, ..store(&[1], 10..20) }];
    let left = || ending(Outcome::Left);
    assert_eq!(endings(Condition::Well, left), [1]);
    assert_eq!(endings(Condition::Resharding, left), [0, 1]);
    let refused = || ending(Outcome::Refused(String::new()));
    assert_eq!(endings(Condition::Resharding, refused), [0]);
    assert!(endings(Condition::Well, refused).is_empty());
    let cut_off = || ending(Outcome::CutOff(String::new()));
    assert_eq!(endings(Condition::FailingOver, cut_off), [0, 1]);
    assert!(endings(Condition::Resharding, cut_off).is_empty());
}
