//! The martingale estimate (Ting, 2014): each change counts for the inverse of its probability.
//! It is unbiased, costs nothing to read, and beats any estimate from the registers alone.

use super::Counter;
use super::histogram::Histogram;
use super::model::{CERTAIN, Model};
use super::registers::{Change, Registers};

/// What a running estimate starts from.
#[derive(Clone, Copy, Debug)]
pub enum Start {
    Exactly(f64),
    /// What the registers say, unless that makes a lower count.
    AtLeast(u64),
    /// What the registers say, unless that makes another count. So a PF string's cache leaves no
    /// trace if it is right: it may be current on a replica while it is stale on the primary.
    Cached(u64),
}

impl Start {
    /// `is_all` says that the other parts add nothing to the largest.
    pub fn of_union(largest: &Counter, is_all: bool) -> Self {
        if is_all { Self::Exactly(largest.estimate()) } else { Self::AtLeast(largest.count()) }
    }

    pub fn estimate(self, from_registers: impl FnOnce() -> f64) -> f64 {
        let (count, highest) = match self {
            Self::Exactly(estimate) => return estimate,
            Self::AtLeast(count) => (count, u64::MAX),
            Self::Cached(count) => (count, count),
        };
        let estimate = from_registers();
        if (count..=highest).contains(&(estimate.round() as u64)) { estimate } else { count as f64 }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Running {
    pub estimate: f64,
    /// The chance that a new item changes some register, in units of 2^-64. Certainty wraps to 0.
    chance_of_change: u64,
}

impl Running {
    pub fn new(histogram: &Histogram, estimate: f64) -> Self {
        Self { estimate, chance_of_change: histogram.chance_of_change as u64 }
    }

    pub fn record(&mut self, registers: &Registers, (before, after): Change) {
        let model = Model::of(registers);
        self.estimate += CERTAIN / (self.chance_of_change.wrapping_sub(1) as f64 + 1.0);
        self.chance_of_change = self
            .chance_of_change
            .wrapping_sub(model.chance_of_change(before) - model.chance_of_change(after));
    }
}
