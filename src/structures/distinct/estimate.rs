//! From registers to a count. Floating-point results are stored and replicated, so they use only
//! IEEE arithmetic and `libm`.

use super::registers::{Change, Registers};
use libm::{expm1, ldexp, sqrt};

/// A chance of 1 over all registers.
const CERTAIN: f64 = (1_u128 << 64) as f64;

/// What a register's value says about the ranks. Chances are in units of 2^-(64 - precision).
#[derive(Clone, Copy)]
pub struct Model {
    precision: u8,
    has_history: bool,
}

impl Model {
    fn of(registers: &Registers) -> Self {
        Self { precision: registers.precision(), has_history: registers.has_history() }
    }

    fn max_rank(self) -> u8 {
        65 - self.precision
    }

    /// The chance that an item has `rank`. The two highest ranks are equally likely.
    fn chance_of(self, rank: u8) -> u64 {
        1 << (self.max_rank() - 1).saturating_sub(rank)
    }

    /// The two ranks that the history covers, and whether each was seen.
    fn history(self, register: u8) -> impl Iterator<Item = (u8, bool)> {
        let covered =
            [1, 2].into_iter().filter(move |&back| self.has_history && register >> 2 > back);
        covered.map(move |back| ((register >> 2) - back, register & (4 >> back) != 0))
    }

    fn seen_ranks(self, register: u8) -> impl Iterator<Item = u8> {
        let earlier = self.history(register).filter_map(|(rank, seen)| seen.then_some(rank));
        earlier.chain((register > 0).then_some(register >> 2))
    }

    /// The chance that an item which lands in the register changes it.
    fn chance_of_change(self, register: u8) -> u64 {
        let higher =
            if register >> 2 < self.max_rank() { self.chance_of(register >> 2) } else { 0 };
        higher
            + self
                .history(register)
                .filter(|(_, seen)| !seen)
                .map(|(rank, _)| self.chance_of(rank))
                .sum::<u64>()
    }

    /// `items` times a chance, for one register.
    fn expected(self, items: f64, chance: f64) -> f64 {
        items * chance / CERTAIN
    }
}

/// The martingale estimate (Ting, 2014): each change counts for the inverse of its probability.
/// It is unbiased, costs nothing to read, and beats any estimate from the registers alone.
#[derive(Clone, Debug, PartialEq)]
pub struct Running {
    pub estimate: f64,
    /// The chance that a new item changes some register, in units of 2^-64. Certainty wraps to 0.
    chance_of_change: u64,
}

impl Running {
    pub fn new(histogram: &Histogram, estimate: f64) -> Self {
        Self { estimate, chance_of_change: histogram.chance_of_change() as u64 }
    }

    pub fn record(&mut self, registers: &Registers, (before, after): Change) {
        let model = Model::of(registers);
        self.estimate += CERTAIN / (self.chance_of_change.wrapping_sub(1) as f64 + 1.0);
        self.chance_of_change = self
            .chance_of_change
            .wrapping_sub(model.chance_of_change(before) - model.chance_of_change(after));
    }
}

/// How many registers have each value.
pub struct Histogram {
    model: Model,
    counts: [u32; 256],
}

impl Histogram {
    pub fn of(registers: &Registers) -> Self {
        // Neighbours are often equal; separate tables keep their increments from queueing up.
        let mut tables = [[0; 256]; 8];
        for word in registers.as_bytes().as_chunks::<8>().0 {
            tables
                .iter_mut()
                .zip(word)
                .for_each(|(table, &register)| table[usize::from(register)] += 1);
        }
        Self {
            model: Model::of(registers),
            counts: std::array::from_fn(|value| tables.iter().map(|table| table[value]).sum()),
        }
    }

    fn entries(&self) -> impl Iterator<Item = (u8, u32)> {
        (0..=u8::MAX).zip(self.counts).filter(|&(_, count)| count > 0)
    }

    /// Whether items could have made every value.
    pub fn is_possible(&self) -> bool {
        self.entries().all(|(register, _)| {
            let flags_in_use = self.model.history(register).filter(|&(_, seen)| seen).count();
            register >> 2 <= self.model.max_rank()
                && flags_in_use == (register & 3).count_ones() as usize
        })
    }

    fn chance_of_change(&self) -> u128 {
        self.entries()
            .map(|(register, count)| {
                u128::from(self.model.chance_of_change(register)) * u128::from(count)
            })
            .sum()
    }

    /// How many new items it takes, on average, to change a register.
    pub fn items_per_change(&self) -> f64 {
        CERTAIN / self.chance_of_change().max(1) as f64
    }

    /// The best estimate from the registers alone.
    pub fn estimate(&self) -> f64 {
        if self.model.has_history { self.most_likely() } else { self.stock_estimate() }
    }

    /// The maximum-likelihood estimate, less its first-order bias.
    ///
    /// With `x` the items expected to have a given rank in a given register, a rank that was seen
    /// has likelihood `1 - e^-x` and one that was not has `e^-x`. At the maximum, the sum of
    /// `x / (e^x - 1)` over the former equals the sum of `x` over the latter.
    pub fn most_likely(&self) -> f64 {
        let mut seen = [0.0; 64];
        for (register, count) in self.entries() {
            self.model
                .seen_ranks(register)
                .for_each(|rank| seen[usize::from(rank)] += f64::from(count));
        }
        let unseen = 1.0 / self.items_per_change();
        // The difference of the two sums is convex and falling, so Newton's method climbs to its
        // root from below. At 0 every term is 1, with slope -1/2.
        let ranks = || {
            (0..)
                .zip(seen)
                .filter(|&(_, count)| count > 0.0)
                .map(|(rank, count)| (self.model.chance_of(rank) as f64, count))
        };
        let slope_at_zero: f64 =
            ranks().map(|(chance, count)| count * self.model.expected(0.5, chance)).sum();
        let mut items = seen.iter().sum::<f64>() / (unseen + slope_at_zero);
        for _ in 0..200 {
            let (mut excess, mut fall) = (-items * unseen, items * unseen);
            for (chance, count) in ranks() {
                let (term, term_fall) = seen_term(self.model.expected(items, chance));
                excess += count * term;
                fall += count * term_fall;
            }
            if excess <= 1e-7 * fall {
                break;
            }
            items *= 1.0 + excess / fall;
        }
        let bias = if self.model.has_history { 0.48 } else { 1.01 };
        items / (1.0 + ldexp(bias, -i32::from(self.model.precision)))
    }

    /// How far a register of each value pulls the maximum-likelihood estimate from `items`.
    pub fn influence(&self, items: f64) -> [f64; 256] {
        let (mut scores, mut information) = ([0.0; 256], f64::MIN_POSITIVE);
        for (register, count) in self.entries() {
            let unseen = self.model.expected(items, self.model.chance_of_change(register) as f64);
            let terms = self.model.seen_ranks(register).map(|rank| {
                seen_term(self.model.expected(items, self.model.chance_of(rank) as f64))
            });
            let (score, fall) =
                terms.fold((-unseen, unseen), |sum, term| (sum.0 + term.0, sum.1 + term.1));
            scores[usize::from(register)] = score;
            information += f64::from(count) * fall;
        }
        scores.map(|score| score * items / information)
    }

    /// The estimate that `PFCOUNT` gives (Ertl, arXiv:1702.01284).
    fn stock_estimate(&self) -> f64 {
        let registers = f64::from(1_u32 << self.model.precision);
        let with_rank = |rank: u8| f64::from(self.counts[usize::from(rank) << 2]);
        let saturated = registers * tau(1.0 - with_rank(self.model.max_rank()) / registers);
        let sum = (1..self.model.max_rank())
            .rev()
            .fold(saturated, |sum, rank| (sum + with_rank(rank)) / 2.0);
        let estimate = registers * registers
            / (2.0 * std::f64::consts::LN_2 * (sum + registers * sigma(with_rank(0) / registers)));
        estimate.min(u64::MAX as f64)
    }
}

/// `f(x) = x / (e^x - 1)`, and `-x f'(x)`.
fn seen_term(x: f64) -> (f64, f64) {
    let term = if x > 0.0 { x / expm1(x) } else { 1.0 };
    (term, term * (x + term - 1.0))
}

/// `x + Σ x^(2^k) 2^(k-1)`
fn sigma(x: f64) -> f64 {
    if x == 1.0 {
        return f64::INFINITY;
    }
    let powers = std::iter::successors(Some(x * x), |power| Some(power * power))
        .take_while(|&power| power > 0.0);
    x + powers.zip(0..).map(|(power, k)| ldexp(power, k)).sum::<f64>()
}

/// `(1 - x - Σ (1 - x^(2^-k))² 2^-k) / 3`
fn tau(x: f64) -> f64 {
    if x == 0.0 || x == 1.0 {
        return 0.0;
    }
    let roots = std::iter::successors(Some(sqrt(x)), |&root| Some(sqrt(root)));
    (1.0 - x
        - roots.zip(1..64).map(|(root, k)| ldexp((1.0 - root) * (1.0 - root), -k)).sum::<f64>())
        / 3.0
}
