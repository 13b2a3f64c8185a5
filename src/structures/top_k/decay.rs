//! What happens when items meet a cell. Each occurrence of a stranger lowers the cell's count by 1
//! with probability `base^count`, and the one that empties the cell takes it.
//!
//! Replicas repeat this arithmetic, so it is as frozen as a stored format.

use super::Cell;
use crate::structures::hash::split_mix;
use std::hint::select_unpredictable;

/// Chances are tabulated for counts below this.
const TABULATED: usize = 256;

/// A chance of 1, in the units of a draw.
const CERTAIN: f64 = (1u32 << 31) as f64;

/// Of one addition, this many occurrences are drawn one by one, and then this many decrements. The
/// first decrements are the least likely, and hold most of the variance.
const DRAWN_STEPS: u32 = 16;

/// The random numbers for one addition: the high bits of Knuth's MMIX generator.
#[derive(Clone, Copy)]
pub struct Draws(u64);

impl Draws {
    #[inline(always)]
    pub fn new(clock: u32, fingerprint: u32) -> Self {
        Self(split_mix(u64::from(clock) << 32 | u64::from(fingerprint)))
    }

    /// Draws of its own for one cell.
    #[inline(always)]
    pub fn fork(&mut self) -> Self {
        Self(split_mix(self.next()))
    }

    #[inline(always)]
    fn next(&mut self) -> u64 {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        self.0
    }

    /// Uniform between 0 and 1, exclusive.
    fn fraction(&mut self) -> f64 {
        ((self.next() >> 12) as f64 + 0.5) / (1u64 << 52) as f64
    }
}

#[derive(Clone)]
pub struct Decay {
    base: f64,
    /// `base^count`, where 1 is [`CERTAIN`].
    chances: [u32; TABULATED],
}

impl Decay {
    pub fn new(base: f64) -> Self {
        let (mut chances, mut chance) = ([0; TABULATED], CERTAIN);
        for place in &mut chances {
            *place = chance as u32;
            chance *= base;
            if chance < 1.0 {
                break;
            }
        }
        Self { base, chances }
    }

    pub fn base(&self) -> f64 {
        self.base
    }

    #[inline(never)]
    fn chance(&self, count: u32) -> f64 {
        libm::pow(self.base, count.into())
    }

    /// The cell after one occurrence. The outcomes are too mixed to branch on. Only a stranger uses
    /// up a draw.
    #[inline(always)]
    pub fn meet_one(&self, cell: Cell, fingerprint: u32, draws: &mut Draws) -> Cell {
        let (is_own, unused) = (cell.fingerprint == fingerprint, draws.0);
        let draw = (draws.next() >> 33) as u32;
        draws.0 = select_unpredictable(is_own, unused, draws.0);
        let mut decays = draw < self.chances[(cell.count as usize).min(TABULATED - 1)];
        if draw < self.chances[TABULATED - 1] {
            std::hint::cold_path();
            decays = (cell.count as usize) < TABULATED
                || f64::from(draw) < self.chance(cell.count) * CERTAIN;
        }
        let keeps = cell.count > u32::from(decays);
        let worn = select_unpredictable(keeps, cell.count.wrapping_sub(decays.into()), 1);
        Cell {
            fingerprint: select_unpredictable(keeps, cell.fingerprint, fingerprint),
            count: select_unpredictable(is_own, cell.count.saturating_add(1), worn),
        }
    }

    /// The cell after `arrivals.count` occurrences, in a time that does not depend on their number.
    pub fn meet_many(&self, mut cell: Cell, mut arrivals: Cell, mut draws: Draws) -> Cell {
        let one_by_one_until = arrivals.count.saturating_sub(DRAWN_STEPS);
        while cell.fingerprint != arrivals.fingerprint {
            if arrivals.count == one_by_one_until {
                return self.meet_by_decrements(cell, arrivals, draws);
            }
            cell = self.meet_one(cell, arrivals.fingerprint, &mut draws);
            arrivals.count -= 1;
        }
        Cell { count: cell.count.saturating_add(arrivals.count), ..cell }
    }

    /// As [`Self::meet_many`], for a stranger's cell that is not empty.
    fn meet_by_decrements(&self, mut cell: Cell, mut arrivals: Cell, mut draws: Draws) -> Cell {
        for _ in 0..DRAWN_STEPS {
            let fraction = draws.fraction();
            // The chance of any decrement is at most the sum of the chances, which is quick to get.
            let most = f64::from(self.chances[(cell.count as usize).min(TABULATED - 1)] + 1);
            if fraction * CERTAIN >= most * f64::from(arrivals.count) {
                return cell;
            }
            // The number of misses before a decrement is geometric.
            let misses = (libm::log1p(-fraction) / libm::log1p(-self.chance(cell.count))) as u32;
            if misses >= arrivals.count {
                return cell;
            }
            arrivals.count -= misses;
            if cell.count == 1 {
                return arrivals;
            }
            cell.count -= 1;
            arrivals.count -= 1;
        }
        self.meet_on_average(cell, arrivals, draws.fraction())
    }

    /// Emptying a cell of count `c` takes the sum of `base^-j` for `j` from 1 to `c` occurrences on
    /// average. `fraction` rounds without bias.
    fn meet_on_average(&self, cell: Cell, arrivals: Cell, fraction: f64) -> Cell {
        let (rate, loss) = (-libm::log(self.base), 1.0 - self.base);
        let cost = |count: f64| if loss == 0.0 { count } else { libm::expm1(count * rate) / loss };
        let count_at = |cost: f64| if loss == 0.0 { cost } else { libm::log1p(cost * loss) / rate };

        let spare = f64::from(arrivals.count) - cost(cell.count.into());
        if spare >= 0.0 {
            Cell { count: 1 + (spare + fraction) as u32, ..arrivals }
        } else {
            Cell { count: ((count_at(-spare) + fraction) as u32).clamp(1, cell.count), ..cell }
        }
    }
}
