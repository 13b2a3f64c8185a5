//! A count-min sketch: Cormode and Muthukrishnan, "An Improved Data Stream Summary". An item adds
//! to one counter in each row, and the least of them is its estimate.

use super::grid::{Grid, GridError};
use base::memory::{Budget, Defragmenter};
use base::simd;
use base::stored::{DecodeError, Reader, Stored, Writer};
use fearless_simd::dispatch;

/// Where the total saturates: the largest integer that a reply carries.
const MAX_TOTAL: u64 = i64::MAX as u64;

/// Merging sums this many counters at a time, within the first-level cache.
const BLOCK: usize = 1024;

#[derive(Clone)]
pub struct Sketch {
    counters: Grid<4>,
    total: u64,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum MergeError {
    #[error("CMS: width/depth is not equal")]
    Dimensions,
    #[error("CMS: MERGE overflow")]
    Overflow,
}

/// A sketch, and what it is multiplied by.
pub type Term<'a> = (&'a Sketch, i128);

/// The width and depth at which an estimate is more than `error` times the total too high with at
/// most the given probability. The single precision is RedisBloom's.
pub fn dimensions(error: f64, probability: f64) -> (u64, u64) {
    let depth = libm::log10f(probability as f32) / libm::log10f(0.5);
    ((2.0 / error).ceil() as u64, depth.ceil() as u64)
}

impl Sketch {
    pub fn new(width: u64, depth: u64, budget: &dyn Budget) -> Result<Self, GridError> {
        Ok(Self { counters: Grid::new(width, depth, 0, budget)?, total: 0 })
    }

    pub fn width(&self) -> usize {
        self.counters.width()
    }

    pub fn depth(&self) -> usize {
        self.counters.depth()
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    /// Adds to items in turn, and tells `answer` each one's estimate just after.
    #[inline(always)]
    pub fn add<'i>(
        &mut self,
        increments: impl Iterator<Item = (&'i [u8], u64)>,
        mut answer: impl FnMut(u32),
    ) {
        let items = increments.map(|(item, increment)| {
            self.total = self.total.saturating_add(increment).min(MAX_TOTAL);
            (item, (increment.try_into().unwrap_or(u32::MAX), u32::MAX))
        });
        self.counters.update(
            items,
            |(increment, estimate), counter| {
                let count = u32::from_le_bytes(*counter).saturating_add(*increment);
                (*counter, *estimate) = (count.to_le_bytes(), count.min(*estimate));
            },
            |_, (_, estimate)| answer(estimate),
        );
    }

    /// Tells `answer` each item's estimate.
    #[inline(always)]
    pub fn estimate<'i>(&self, items: impl Iterator<Item = &'i [u8]>, mut answer: impl FnMut(u32)) {
        self.counters.read(
            items.map(|item| (item, u32::MAX)),
            |estimate, counter| *estimate = u32::from_le_bytes(counter).min(*estimate),
            |_, estimate| answer(estimate),
        );
    }

    /// Becomes `own_weight` times itself plus the weighted `others`, in place. Returns whether that
    /// changed it. Weights are sums of 64-bit integers.
    pub fn merge(&mut self, own_weight: i128, others: &[Term]) -> Result<bool, MergeError> {
        let shape = |sketch: &Self| (sketch.width(), sketch.counters.cells().len());
        if others.iter().any(|(other, _)| shape(other) != shape(self)) {
            return Err(MergeError::Dimensions);
        }
        let mut terms = [others, &[(self, own_weight)]].concat();
        terms.retain(|(_, weight)| *weight != 0);
        let total = terms
            .iter()
            .try_fold(0, |sum: i128, (sketch, weight)| {
                sum.checked_add(weight.checked_mul(sketch.total.into())?)
            })
            .and_then(|total| u64::try_from(total).ok())
            .filter(|&total| total <= MAX_TOTAL && counters_fit(&terms))
            .ok_or(MergeError::Overflow)?;
        let changed = dispatch!(simd::level(), _ => self.sum_counters(own_weight as u32, others));
        Ok(std::mem::replace(&mut self.total, total) != total || changed)
    }

    /// Every sum is known to fit, so arithmetic modulo 2^32 gives it exactly.
    #[inline(always)]
    fn sum_counters(&mut self, own_weight: u32, others: &[Term]) -> bool {
        let (mut sums, mut difference) = ([0u32; BLOCK], 0);
        for (block, own) in self.counters.cells_mut().chunks_mut(BLOCK).enumerate() {
            for (sum, counter) in sums.iter_mut().zip(&*own) {
                *sum = u32::from_le_bytes(*counter).wrapping_mul(own_weight);
            }
            for &(other, weight) in others {
                for (sum, counter) in sums.iter_mut().zip(&other.counters.cells()[block * BLOCK..])
                {
                    *sum =
                        sum.wrapping_add(u32::from_le_bytes(*counter).wrapping_mul(weight as u32));
                }
            }
            for (sum, counter) in sums.iter().zip(own) {
                difference |= sum ^ u32::from_le_bytes(*counter);
                *counter = sum.to_le_bytes();
            }
        }
        difference != 0
    }

    #[inline(always)]
    fn largest_counter(&self) -> u32 {
        self.counters.cells().iter().fold(0, |most, counter| most.max(u32::from_le_bytes(*counter)))
    }
}

/// Whether every weighted sum of counters is a 32-bit count.
fn counters_fit(terms: &[Term]) -> bool {
    let is_count = |sum: i128| u32::try_from(sum).is_ok();
    let largest = |sketch: &Sketch| dispatch!(simd::level(), _ => sketch.largest_counter());
    let surely = terms.iter().all(|(_, weight)| *weight >= 0)
        && is_count(
            terms.iter().map(|(sketch, weight)| weight * i128::from(largest(sketch))).sum(),
        );
    surely
        || (0..terms[0].0.counters.cells().len()).all(|cell| {
            let counter = |sketch: &Sketch| u32::from_le_bytes(sketch.counters.cells()[cell]);
            is_count(
                terms.iter().map(|(sketch, weight)| weight * i128::from(counter(sketch))).sum(),
            )
        })
}

impl Stored for Sketch {
    const VERSION: u16 = 0;

    fn encode(&self, out: &mut impl Writer) {
        out.unsigned(self.width() as u64);
        out.unsigned(self.depth() as u64);
        out.unsigned(self.total);
        out.bytes(self.counters.cells().as_flattened());
    }

    fn decode(input: &mut impl Reader, _version: u16) -> Result<Self, DecodeError> {
        let (width, depth) = (input.unsigned()?, input.unsigned()?);
        // RedisBloom lets the total run on.
        let total = input.unsigned()?.min(MAX_TOTAL);
        Ok(Self { counters: Grid::from_bytes(width, depth, input.bytes()?)?, total })
    }

    fn heap_bytes(&self) -> usize {
        self.counters.heap_bytes()
    }

    fn defragment(&mut self, defragmenter: &mut impl Defragmenter) {
        self.counters.defragment(defragmenter);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::structures::grid::skewed_stream;
    use base::memory::Unlimited;
    use base::stored::{check_codec, to_flat};
    use std::iter::once;

    fn counted((width, depth): (u64, u64), stream: &[String], batch: usize) -> Sketch {
        let mut sketch = Sketch::new(width, depth, &Unlimited).unwrap();
        for items in stream.chunks(batch) {
            sketch.add(items.iter().map(|item| (item.as_bytes(), 1)), |_| ());
        }
        sketch
    }

    fn estimate(sketch: &Sketch, item: &str) -> u32 {
        let mut estimate = None;
        sketch.estimate(once(item.as_bytes()), |answer| estimate = Some(answer));
        estimate.unwrap()
    }

    #[test]
    fn estimates_of_skewed_data_are_never_low_and_rarely_beyond_the_error() {
        let (stream, counts) = skewed_stream(300_000, 20_000, 1);
        let sketch = counted(dimensions(0.001, 0.01), &stream, 1000);
        let excess = |(kind, count): (usize, &u32)| {
            estimate(&sketch, &kind.to_string()).checked_sub(*count).unwrap()
        };
        let beyond = counts.iter().enumerate().map(excess).filter(|&excess| excess > 300).count();
        assert!(beyond <= counts.len() / 100, "{beyond}");
        assert_eq!(sketch.total(), 300_000);
    }

    #[test]
    fn a_merge_is_the_sketch_of_both_streams_and_can_be_undone() {
        let (stream, _) = skewed_stream(6000, 2000, 2);
        let [first, second, both] = [(0..2500, 1), (2500..6000, 7), (0..6000, 1000)]
            .map(|(part, batch)| counted((333, 11), &stream[part], batch));
        simd::assert_levels_agree(|| {
            let mut sum = first.clone();
            assert_eq!(sum.merge(1, &[(&second, 1)]), Ok(true));
            assert_eq!(to_flat(&sum), to_flat(&both));
            assert_eq!(sum.merge(-2, &[(&both, 3)]), Ok(false));
            assert_eq!(sum.merge(1, &[(&second, -1)]), Ok(true));
            assert_eq!(sum.merge(9, &[(&second, -1)]), Err(MergeError::Overflow));
            assert_eq!(sum.merge(i128::from(i64::MAX) << 30, &[]), Err(MergeError::Overflow));
            assert_eq!(to_flat(&sum), to_flat(&first));
            assert_eq!((sum.merge(0, &[]), sum.largest_counter()), (Ok(true), 0));
        });
    }

    #[test]
    fn large_counters_in_different_places_merge() {
        let [mut left, right] = [b"a", b"b"].map(|item| {
            let mut sketch = Sketch::new(1000, 2, &Unlimited).unwrap();
            sketch.add(once((&item[..], 4_000_000_000)), |_| ());
            sketch
        });
        assert_eq!(left.merge(1, &[(&right, 1)]), Ok(true));
        assert_eq!(["a", "b"].map(|item| estimate(&left, item)), [4_000_000_000; 2]);
        assert_eq!(left.merge(1, &[(&right, 1)]), Err(MergeError::Overflow));
    }

    #[test]
    fn damaged_encodings_are_safe() {
        check_codec(&counted((9, 3), &skewed_stream(50, 20, 3).0, 5), |mut sketch| {
            sketch.add(once((&b"a"[..], u64::MAX)), |_| ());
            _ = sketch.clone().merge(-3, &[(&sketch, 4)]);
        });
    }
}
