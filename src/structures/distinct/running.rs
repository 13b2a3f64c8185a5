//! The martingale estimate (Ting, 2014): each change counts for the inverse of its probability.
//! It is unbiased, costs nothing to read, and beats any estimate from the registers alone.

use super::histogram::Histogram;
use super::model::{CERTAIN, Model};
use super::registers::{Change, Registers};

#[derive(Clone, Debug, PartialEq)]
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
