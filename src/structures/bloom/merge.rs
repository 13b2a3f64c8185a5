//! The union of filters of one shape: the OR of their bits, layer by layer.

use super::{BloomError, Filter, Layer};
use crate::structures::memory::{self, Budget};
use crate::structures::simd::count_ones;

impl Filter {
    /// A new filter that holds what `self` and `others` hold.
    pub fn union(&self, others: &[&Self], budget: &dyn Budget) -> Result<Self, BloomError> {
        let all = || others.iter().copied().chain([self]);
        if all().any(|filter| filter.window.is_some()) {
            return Err(BloomError::MergeAgeing);
        }
        if !others.iter().all(|other| self.has_shape_of(other)) {
            return Err(BloomError::MergeUnequal);
        }
        budget.admit(0, self.heap_bytes())?;
        let layers = (0..self.layers.len())
            .map(|index| unite(&self.layers[index], all().map(|filter| &filter.layers[index])));
        Ok(Self::from_layers(
            self.layout,
            self.error_rate,
            self.expansion,
            layers.collect::<Result<_, _>>()?,
            None,
        ))
    }

    fn has_shape_of(&self, other: &Self) -> bool {
        let outline =
            |layer: &Layer| (layer.capacity, layer.error_rate, layer.probes(), layer.bytes());
        (self.layout, self.expansion) == (other.layout, other.expansion)
            && self.layers.iter().map(outline).eq(other.layers.iter().map(outline))
    }
}

fn unite<'a>(pattern: &Layer, parts: impl Iterator<Item = &'a Layer>) -> Result<Layer, BloomError> {
    let mut union =
        Layer { bits: memory::zeroed(pattern.bytes(), 0, &memory::Unlimited)?, ..*pattern };
    let (mut sum, mut fullest) = (0_u64, (0, 0));
    for part in parts {
        sum = sum.saturating_add(part.items);
        fullest = fullest.max((or_into(&mut union.bits, &part.bits), part.items));
    }
    // Counting up from the fullest part keeps its exact count when the others add nothing.
    let (fullest_ones, fullest_items) = fullest;
    let gained = items_behind(&union, count_ones(&union.bits)) - items_behind(&union, fullest_ones);
    union.items = fullest_items.saturating_add(libm::round(gained) as u64).min(sum);

    let fits = union.items <= union.capacity.max(fullest_items)
        || union.expected_error_rate(union.items) <= union.error_rate;
    if fits { Ok(union) } else { Err(BloomError::MergeTooFull) }
}

/// How many items it takes to set `ones` bits (Swamidass and Baldi, 2007).
fn items_behind(layer: &Layer, ones: u64) -> f64 {
    let bits = 8.0 * layer.bytes() as f64;
    -bits / f64::from(layer.probes()) * libm::log1p(-(ones as f64) / (bits + 1.0))
}

/// ORs `source` into `target`, leaving untouched the pages to which it adds nothing. Returns the
/// number of bits set in `source`.
fn or_into(target: &mut [u8], source: &[u8]) -> u64 {
    let or_page = |(target, source): (&mut [u8], &[u8])| {
        let ones = count_ones(source);
        if ones > 0 {
            target.iter_mut().zip(source).for_each(|(target, source)| *target |= source);
        }
        ones
    };
    target.chunks_mut(4096).zip(source.chunks(4096)).map(or_page).sum()
}
