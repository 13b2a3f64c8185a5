//! Searches for an order of a round's calls that explains every reply.
//!
//! This is Wing and Gong's search for a linearization, with one freedom added: a call reads and
//! writes its destination in one instant, but may have read each other key at any earlier instant
//! since it began.

use super::caller::{Call, Outcome};
use super::layout::Condition;
use super::model::{KEYS, Key, Lifetime, Value, Values};
use std::collections::{BTreeSet, HashMap};
use std::time::Instant;

/// A set of calls, with a bit for each one's index.
type Calls = u64;

/// In a cluster that is well, writes whose clients have left must precede `read_back_at`.
pub fn check(calls: &[Call], condition: Condition, read_back_at: Instant) -> Result<(), String> {
    for (index, call) in calls.iter().enumerate() {
        let is_excused = match call.outcome {
            Outcome::Replied(_) | Outcome::Left => true,
            Outcome::Refused(_) => condition != Condition::Well,
            Outcome::CutOff(_) => condition == Condition::FailingOver,
        };
        if !is_excused {
            return Err(format!("Nothing excuses the failure of call {index}."));
        }
    }
    let mut search = Search::new(calls, condition, read_back_at);
    let without_effect = select(calls, |call| match call.outcome {
        Outcome::Replied(_) => false,
        Outcome::Refused(_) => true,
        Outcome::CutOff(_) | Outcome::Left => !call.operation.writes,
    });
    if search.explains(State { done: without_effect, ..State::default() }) {
        return Ok(());
    }
    let stuck: Vec<_> = search.ready(search.furthest.done).collect();
    Err(format!(
        "No order explains the replies. The longest gets stuck at calls {stuck:?}, with the keys at {:?}.",
        search.furthest.values
    ))
}

fn select(calls: &[Call], is_chosen: impl Fn(&Call) -> bool) -> Calls {
    assert!(calls.len() <= Calls::BITS as usize);
    let chosen = calls.iter().enumerate().filter(|(_, call)| is_chosen(call));
    chosen.map(|(index, _)| 1 << index).sum()
}

/// Whether a node had `first` in a destination's queue before `second` was sent to join it.
fn is_queued_before(first: &Call, second: &Call) -> bool {
    // An error may be given without waiting for a turn.
    let is_queued = |call: &Call| {
        call.operation.writes
            && call.is_across_slots
            && (call.has_succeeded() || call.outcome == Outcome::Left)
    };
    is_queued(first)
        && is_queued(second)
        && (first.node, first.operation.destination())
            == (second.node, second.operation.destination())
        && first.received_by.is_some_and(|received_by| received_by < second.sent_at)
}

/// Whether `text` is `pattern`, in which each `*` stands for any text.
fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, pattern)) = pattern.split_once('*') else { return pattern == text };
    let Some(text) = text.strip_prefix(start) else { return false };
    (0..=text.len()).filter_map(|skipped| text.get(skipped..)).any(|rest| fits(pattern, rest))
}

/// For each call under way and each of its operands, every value held since the call began.
type Readable = BTreeSet<(usize, Key, Option<Value>)>;

#[derive(Clone, Default)]
struct State {
    values: Values,
    done: Calls,
    readable: Readable,
}

impl State {
    fn after(&self, index: usize, values: Values) -> Self {
        let mut readable = self.readable.clone();
        readable.retain(|(reader, ..)| *reader != index);
        Self { values, done: self.done | 1 << index, readable }
    }
}

struct Search<'a> {
    calls: &'a [Call],
    /// For each call, those that must be done before it reads anything.
    predecessors: Vec<Calls>,
    /// The calls that must have taken effect.
    required: Calls,
    tried: HashMap<(Calls, Values), Vec<Readable>>,
    furthest: State,
}

impl<'a> Search<'a> {
    fn new(calls: &'a [Call], condition: Condition, read_back_at: Instant) -> Self {
        let done_by = |call: &Call| match call.outcome {
            Outcome::Replied(_) => Some(call.ended_at),
            Outcome::Left if condition == Condition::Well => Some(read_back_at),
            _ => None,
        };
        // While a slot changes hands the server holds writes back, and then a receipt proves nothing.
        let keeps_order = condition == Condition::Well;
        let precedes = |first: &Call, second: &Call| {
            done_by(first).is_some_and(|done_by| done_by < second.sent_at)
                || (keeps_order && is_queued_before(first, second))
        };
        let predecessors =
            calls.iter().map(|second| select(calls, |first| precedes(first, second))).collect();
        let required = select(calls, |call| done_by(call).is_some());
        Self { calls, predecessors, required, tried: HashMap::new(), furthest: State::default() }
    }

    /// The calls that may come next.
    fn ready(&self, done: Calls) -> impl Iterator<Item = usize> {
        (0..self.calls.len())
            .filter(move |&index| done & (1 << index) == 0 && self.predecessors[index] & !done == 0)
    }

    fn explains(&mut self, mut state: State) -> bool {
        if self.required & !state.done == 0 {
            return true;
        }
        for index in self.ready(state.done) {
            for key in self.calls[index].operation.operands() {
                state.readable.insert((index, key, state.values[key]));
            }
        }
        // What failed with more to choose from fails with less.
        let tried = self.tried.entry((state.done, state.values)).or_default();
        if tried.iter().any(|readable| readable.is_superset(&state.readable)) {
            return false;
        }
        tried.push(state.readable.clone());
        if state.done.count_ones() > self.furthest.done.count_ones() {
            self.furthest = state.clone();
        }
        self.successors(&state).into_iter().any(|next| self.explains(next))
    }

    fn successors(&self, state: &State) -> Vec<State> {
        let mut successors = Vec::new();
        let mut ready: Vec<_> = self.ready(state.done).collect();
        // The order of the replies is the likeliest.
        ready.sort_by_key(|&index| self.calls[index].ended_at);
        for &index in &ready {
            let results = self.results(state, index);
            if !self.calls[index].operation.writes && !results.is_empty() {
                // Putting off a read that fits could not help any other call.
                return vec![state.after(index, state.values)];
            }
            successors.extend(results.into_iter().map(|values| state.after(index, values)));
            if self.required & (1 << index) == 0 {
                successors.push(state.after(index, state.values));
            }
        }
        for key in 0..KEYS {
            let may_expire =
                state.values[key].is_some_and(|value| value.lifetime == Lifetime::Short);
            // Until a call could notice, it makes no difference.
            if may_expire
                && ready.iter().any(|&index| self.calls[index].operation.keys.contains(&key))
            {
                let mut expired = state.clone();
                expired.values[key] = None;
                successors.push(expired);
            }
        }
        successors
    }

    /// What the keys may hold if the call takes effect now and gives the reply that it gave.
    fn results(&self, state: &State, index: usize) -> BTreeSet<Values> {
        let Call { operation, outcome, .. } = &self.calls[index];
        let mut results = BTreeSet::new();
        for mut view in self.views(state, index) {
            let expected = (operation.effect)(&mut view);
            if matches!(outcome, Outcome::Replied(reply) if !fits(&expected, reply)) {
                continue;
            }
            let mut values = state.values;
            if let Some(destination) = operation.destination() {
                values[destination] = view[destination];
            }
            results.insert(values);
        }
        results
    }

    /// Every combination of values that the call may have read.
    fn views(&self, state: &State, index: usize) -> Vec<Values> {
        let mut views = vec![state.values];
        for key in self.calls[index].operation.operands() {
            let mut extended = Vec::new();
            for (.., value) in state.readable.range((index, key, None)..(index, key + 1, None)) {
                for mut view in views.iter().copied() {
                    view[key] = *value;
                    extended.push(view);
                }
            }
            views = extended;
        }
        views
    }
}
