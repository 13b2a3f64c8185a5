//! What a register's value says about the ranks. Chances are in units of 2^-(64 - precision).

use super::registers::{Registers, highest_rank};
use base::batch::Subset;

/// A chance of 1 over all registers.
pub const CERTAIN: f64 = (1_u128 << 64) as f64;

#[derive(Clone, Copy)]
pub struct Model {
    pub precision: u8,
    pub has_history: bool,
}

impl Model {
    pub fn of(registers: &Registers) -> Self {
        Self { precision: registers.precision(), has_history: registers.has_history() }
    }

    pub fn max_rank(self) -> u8 {
        65 - self.precision
    }

    /// The chance that an item has `rank`. The two highest ranks are equally likely.
    pub fn chance_of(self, rank: u8) -> u64 {
        1 << (self.max_rank() - 1).saturating_sub(rank)
    }

    /// The ranks that the register knows it has seen, a bit each.
    pub fn seen_ranks(self, register: u8) -> Subset {
        (u64::from(4 | register & 3) << highest_rank(register) >> 2) & !1
    }

    /// The chance that an item which lands in the register changes it: that of a higher rank,
    /// which equals that of the register's own, and of those that the history lacks.
    pub fn chance_of_change(self, register: u8) -> u64 {
        let rank = highest_rank(register);
        let higher = u64::from(rank < self.max_rank()) * self.chance_of(rank);
        let lacking = |back: u8| {
            u64::from(self.has_history & (rank > back) & (register & (4 >> back) == 0))
                * self.chance_of(rank.saturating_sub(back))
        };
        higher + lacking(1) + lacking(2)
    }

    /// `items` times a chance, for one register.
    pub fn expected(self, items: f64, chance: f64) -> f64 {
        items * chance / CERTAIN
    }
}
