//! How much two counters have in common, by inclusion and exclusion.

use super::{Counter, Union};

#[derive(Debug, PartialEq)]
pub struct Overlap {
    pub intersection: u64,
    pub union: u64,
    /// The half-width of a 95% interval for the intersection.
    pub margin: u64,
}

impl Overlap {
    pub fn between(a: &Counter, b: &Counter) -> Self {
        let mut union = Union::default();
        [a, b].into_iter().for_each(|counter| union.absorb(counter));
        let union = union.finish().unwrap_or_default();
        let most = a.count().min(b.count());

        if let (Counter::Exact { tokens: a, .. }, Counter::Exact { tokens: b, .. }) = (a, b) {
            let mut both = a.clone();
            both.absorb(b);
            return Self {
                intersection: (a.len() + b.len() - both.len()) as u64,
                union: both.len() as u64,
                margin: 0,
            };
        }
        let (estimate, margin) = estimate(a, b, &union);
        let intersection = (estimate.round() as u64).min(most).min(union.count());
        // The truth lies between nothing and the smaller set, which an exact counter knows.
        let is_exact =
            |counter: &Counter| matches!(counter, Counter::Exact { .. }) && counter.count() == most;
        let widest = if is_exact(a) || is_exact(b) {
            intersection.max(most - intersection)
        } else {
            u64::MAX
        };
        Self { intersection, union: union.count(), margin: (margin.ceil() as u64).min(widest) }
    }

    pub fn jaccard(&self) -> f64 {
        if self.union == 0 { 0.0 } else { self.intersection as f64 / self.union as f64 }
    }
}

/// The intersection and its margin. All three counts come from the same estimator on the same
/// hashes, so most of their errors cancel; what is left is summed register by register.
fn estimate(a: &Counter, b: &Counter, union: &Counter) -> (f64, f64) {
    let parts = [a, b, union].map(|counter| {
        let mut registers = counter.registers_at(union.precision());
        if union.is_stock_grade() {
            registers.to_mut().forget_history();
        }
        let histogram = registers.histogram();
        let items = histogram.most_likely();
        (registers, items, histogram.influence(items), histogram.items_per_change())
    });
    let [(a, in_a, pull_a, _), (b, in_b, pull_b, _), (union, in_union, pull_union, step)] = parts;
    let intersection = (in_a + in_b - in_union).max(0.0);

    let [a, b, union] = [&a, &b, &union].map(|registers| registers.as_bytes().as_chunks::<4>().0);
    // Four sums, so that each addition need not wait for the last.
    let mut squares = [0.0; 4];
    for ((a, b), union) in a.iter().zip(b).zip(union) {
        for (lane, sum) in squares.iter_mut().enumerate() {
            let pull = pull_a[usize::from(a[lane])] + pull_b[usize::from(b[lane])]
                - pull_union[usize::from(union[lane])];
            *sum += pull * pull;
        }
    }
    let variance: f64 = squares.iter().sum();
    // That variance treats the sets' sizes as random too, which adds the intersection's own.
    let variance = (variance - intersection).max(variance / 10.0);
    // A few items may have changed no register of the other counter, and so left no trace above.
    (intersection, 1.96 * variance.sqrt() + 2.0 * step)
}
