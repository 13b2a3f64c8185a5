//! The rows of cells behind RedisBloom's count-min and top-k sketches. Row `r` holds an item in
//! column `MurmurHash2(item, r) mod width`.
//!
//! Cells are kept as the bytes that are saved, so that saving and loading copy nothing.

use super::batch::BATCH;
use super::memory::{self, Budget, Defragmenter, FieldTooLong, OutOfMemory, allocation_size};
use super::murmur::hash32;
use super::simd::{self, prefetch};
use super::stored::{DecodeError, require};
use arrayvec::ArrayVec;
use fearless_simd::dispatch;
use std::{array, mem};

/// Rows are hashed this many at a time.
const LANES: usize = 8;

/// For each item of a batch, the index of its cell in each of a run of rows.
type Places = ArrayVec<[usize; LANES], BATCH>;

/// Cells of `CELL` bytes, row by row.
#[derive(Clone)]
pub struct Grid<const CELL: usize> {
    bytes: Box<[u8]>,
    width: usize,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum GridError {
    /// The dimensions are zero, or their product is beyond any address space.
    #[error("ERR the sketch's dimensions are out of range")]
    Dimensions,
    #[error(transparent)]
    FieldTooLong(#[from] FieldTooLong),
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
}

impl GridError {
    /// Whether no limit could be raised to make room. Such a request gets RedisBloom's error
    /// text, and any other the `OOM` that all our commands give.
    pub fn is_beyond_any_machine(&self) -> bool {
        matches!(self, Self::Dimensions)
            || matches!(self, Self::OutOfMemory(wanted) if wanted.bytes >= 1 << 48)
    }
}

impl<const CELL: usize> Grid<CELL> {
    fn bytes_for(width: u64, depth: u64) -> Option<usize> {
        let bytes = width.checked_mul(depth)?.checked_mul(CELL as u64)?;
        (1..=isize::MAX as u64).contains(&bytes).then_some(bytes as usize)
    }

    /// `besides` is what else the new value is about to take.
    pub fn new(
        width: u64,
        depth: u64,
        besides: usize,
        budget: &dyn Budget,
    ) -> Result<Self, GridError> {
        let bytes = Self::bytes_for(width, depth).ok_or(GridError::Dimensions)?;
        budget.admit(0, bytes.saturating_add(besides))?;
        budget.admit_field(bytes)?;
        let bytes = memory::zeroed(bytes, 0, &memory::Unlimited)?.into();
        Ok(Self { bytes, width: width as usize })
    }

    pub fn from_bytes(width: u64, depth: u64, bytes: Vec<u8>) -> Result<Self, DecodeError> {
        let fits = Self::bytes_for(width, depth) == Some(bytes.len());
        require(fits, "the cells do not match the width and depth")?;
        Ok(Self { bytes: bytes.into(), width: width as usize })
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn depth(&self) -> usize {
        self.cells().len() / self.width
    }

    #[inline(always)]
    pub fn cells(&self) -> &[[u8; CELL]] {
        self.bytes.as_chunks().0
    }

    #[inline(always)]
    pub fn cells_mut(&mut self) -> &mut [[u8; CELL]] {
        self.bytes.as_chunks_mut().0
    }

    /// Passes `visit` the cells of a batch of items, each with the position of its item.
    #[inline(always)]
    pub fn read(&self, items: &[&[u8]], mut visit: impl FnMut(usize, [u8; CELL])) {
        let (depth, mut places) = (self.depth(), Places::new());
        for first_row in (0..depth).step_by(LANES) {
            let rows = LANES.min(depth - first_row);
            self.locate(items, first_row, rows, &mut places);
            for (item, places) in places.iter().enumerate() {
                places[..rows].iter().for_each(|&place| visit(item, self.cells()[place]));
            }
        }
    }

    /// As [`Self::read`], also giving each cell's index. Every row sees the items in order, so the
    /// outcome is that of taking them one at a time.
    #[inline(always)]
    pub fn update(
        &mut self,
        items: &[&[u8]],
        mut visit: impl FnMut(usize, usize, &mut [u8; CELL]),
    ) {
        let (depth, mut places) = (self.depth(), Places::new());
        for first_row in (0..depth).step_by(LANES) {
            let rows = LANES.min(depth - first_row);
            self.locate(items, first_row, rows, &mut places);
            let cells = self.cells_mut();
            for (item, places) in places.iter().enumerate() {
                places[..rows].iter().for_each(|&place| visit(item, place, &mut cells[place]));
            }
        }
    }

    /// Finds the items' cells in `rows` rows, and starts loading them.
    fn locate(&self, items: &[&[u8]], first_row: usize, rows: usize, places: &mut Places) {
        let (cells, columns) = (self.cells(), Modulus::new(self.width));
        let seeds: [u32; LANES] = array::from_fn(|lane| (first_row + lane) as u32);
        places.clear();
        dispatch!(simd::level(), _ => for item in items {
            let hashes = hash32(item, seeds);
            let mut found = [0; LANES];
            for (lane, (place, hash)) in found.iter_mut().zip(hashes).enumerate().take(rows) {
                *place = (first_row + lane) * self.width + columns.reduce(hash);
                prefetch(cells, *place);
            }
            places.push(found);
        });
    }

    pub fn heap_bytes(&self) -> usize {
        allocation_size(self.bytes.len())
    }

    pub fn defragment(&mut self, defragmenter: &mut impl Defragmenter) {
        relocate_slice(&mut self.bytes, defragmenter);
    }
}

/// Offers a boxed slice to the defragmenter.
pub fn relocate_slice<T>(slice: &mut Box<[T]>, defragmenter: &mut impl Defragmenter) {
    let mut vector = mem::take(slice).into_vec();
    defragmenter.relocate(&mut vector);
    *slice = vector.into();
}

/// Remainders by two multiplications: Lemire, Kaser and Kurz, "Faster Remainder by Direct
/// Computation".
#[derive(Clone, Copy)]
struct Modulus {
    divisor: u64,
    reciprocal: u64,
}

impl Modulus {
    fn new(divisor: usize) -> Self {
        // A larger divisor leaves a 32-bit number as it is too.
        let divisor = (divisor as u64).min(1 << 32);
        Self { divisor, reciprocal: (u64::MAX / divisor).wrapping_add(1) }
    }

    #[inline(always)]
    fn reduce(self, number: u32) -> usize {
        let fraction = self.reciprocal.wrapping_mul(number.into());
        ((u128::from(fraction) * u128::from(self.divisor)) >> 64) as usize
    }
}

/// Items drawn by Zipf's law from `distinct` kinds, and how often each kind came.
#[cfg(test)]
pub fn skewed_stream(len: usize, distinct: usize, seed: u64) -> (Vec<String>, Vec<u32>) {
    let (mut random, mut counts) = (fastrand::Rng::with_seed(seed), vec![0; distinct]);
    let draw = |_| {
        let kind = (distinct as f64).powf(random.f64()) as usize - 1;
        counts[kind] += 1;
        kind.to_string()
    };
    ((0..len).map(draw).collect(), counts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remainders_are_exact() {
        let mut random = fastrand::Rng::with_seed(1);
        for divisor in [1, 2, 3, 8, 2000, 1 << 31, u32::MAX as usize, 1 << 32, (1 << 40) + 7] {
            for number in (0..1000).map(|_| random.u32(..)).chain([0, u32::MAX]) {
                assert_eq!(Modulus::new(divisor).reduce(number), number as usize % divisor);
            }
        }
    }

    #[test]
    fn every_row_has_its_own_seed_at_every_vector_level() {
        simd::assert_levels_agree(|| {
            let mut grid = Grid::<1>::new(1009, 19, 0, &memory::Unlimited).unwrap();
            for len in 0..40 {
                let (item, mut found) = (vec![len as u8 + 200; len], Vec::new());
                grid.update(&[&item], |_, place, [cell]| {
                    *cell += 1;
                    found.push(place);
                });
                let place =
                    |row: usize| row * 1009 + hash32(&item, [row as u32])[0] as usize % 1009;
                assert_eq!(found, (0..19).map(place).collect::<Vec<_>>());
            }
            grid.bytes
        });
    }
}
