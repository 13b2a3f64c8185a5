//! A merging t-digest: Dunning and Ertl, "Computing Extremely Accurate Quantiles Using t-Digests".
//! Observations wait in a buffer. When it is full they are swept into centroids, which are light
//! near the extremes and heavy in the middle.
//!
//! A read sees the centroids that a sweep would give, but keeps them apart from the state: what
//! later writes do never depends on who has been reading.

mod centroids;
mod distribution;
mod format;
#[cfg(test)]
mod tests;

pub use distribution::Distribution;

use super::memory::{Budget, OutOfMemory, footprint, roomy_capacity};
use super::stored::Stored;
use centroids::{Centroid, Point, Sweep};
use std::cell::RefCell;

pub const MAX_COMPRESSION: u64 = 1 << 32;

/// Half of what the weights can hold, as saving rounds them to doubles.
const MAX_OBSERVATIONS: i64 = 1 << 62;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DigestError {
    #[error("ERR T-Digest: overflow detected")]
    Overflow,
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
}

#[derive(Clone)]
pub struct Digest {
    compression: u64,
    min: f64,
    max: f64,
    centroids: Vec<Centroid>,
    compressions: u64,
    buffer: RefCell<Buffer>,
}

/// The observations not yet swept. Only which they are is state; the rest spares reads some work.
#[derive(Clone, Default)]
struct Buffer {
    points: Vec<Point>,
    /// How many of the first points are in order.
    sorted: usize,
    /// The centroids with the points swept in, or nothing. Its memory is set aside by writes.
    preview: Vec<Centroid>,
}

impl Buffer {
    fn sort(&mut self) {
        const FEW: usize = 8;
        if self.points.len() - self.sorted > FEW {
            self.points.sort_unstable();
        } else {
            for next in self.sorted..self.points.len() {
                let point = self.points[next];
                let place = self.points[..next].partition_point(|&earlier| earlier <= point);
                self.points.copy_within(place..next, place + 1);
                self.points[place] = point;
            }
        }
        self.sorted = self.points.len();
    }
}

/// Makes room for `len` values in all, with `most` as the limit of any spare room.
#[inline]
fn reserve<T>(
    vector: &mut Vec<T>,
    (len, most): (usize, usize),
    held: usize,
    budget: &dyn Budget,
) -> Result<(), OutOfMemory> {
    if len <= vector.capacity() {
        return Ok(());
    }
    let capacity = roomy_capacity::<T>(len.max(most.min(2 * vector.capacity())));
    let bytes = (capacity - vector.capacity()) * size_of::<T>();
    budget.admit(held, bytes)?;
    vector.try_reserve_exact(capacity - vector.len()).or(Err(OutOfMemory { bytes }))
}

/// More centroids than a sweep leaves: the scale function spans `compression / π` units, and any
/// two neighbours over one.
fn most_centroids(compression: u64) -> usize {
    compression as usize + 10
}

impl Digest {
    /// Memory is taken as observations come. `compression` is from 1 to [`MAX_COMPRESSION`].
    pub fn new(compression: u64) -> Self {
        let (centroids, buffer) = Default::default();
        Self { compression, min: f64::MAX, max: f64::MIN, centroids, compressions: 0, buffer }
    }

    pub fn compression(&self) -> u64 {
        self.compression
    }

    /// The centroids and buffered observations together stay below this.
    pub fn capacity(&self) -> usize {
        6 * self.compression as usize + 10
    }

    pub fn compressions(&self) -> u64 {
        self.compressions
    }

    pub fn merged_nodes(&self) -> usize {
        self.centroids.len()
    }

    pub fn unmerged_nodes(&self) -> usize {
        self.buffer.borrow().points.len()
    }

    pub fn observations(&self) -> i64 {
        centroids::total(&self.centroids) + self.unmerged_nodes() as i64
    }

    /// The smallest and the largest observation.
    pub fn extremes(&self) -> Option<(f64, f64)> {
        (self.min <= self.max).then_some((self.min, self.max))
    }

    /// Plain comparisons, as `f64::min` may pick either zero, depending on the CPU.
    #[inline(always)]
    fn cover(&mut self, min: f64, max: f64) {
        self.min = if min < self.min { min } else { self.min };
        self.max = if max > self.max { max } else { self.max };
    }

    /// Adds finite values: all of them, or on failure none.
    #[inline]
    pub fn add(&mut self, mut values: &[f64], budget: &dyn Budget) -> Result<(), DigestError> {
        if self.observations() > MAX_OBSERVATIONS - values.len() as i64 {
            return Err(DigestError::Overflow);
        }
        self.make_room(values.len(), budget)?;
        values.iter().for_each(|&value| self.cover(value, value));
        while !values.is_empty() {
            if self.room() == 0 && self.unmerged_nodes() > 0 {
                self.compress();
            }
            let now;
            (now, values) = values.split_at(self.room().clamp(1, values.len()));
            let buffer = self.buffer.get_mut();
            buffer.points.extend(now.iter().map(|&value| Point::new(value)));
            buffer.preview.clear();
        }
        Ok(())
    }

    /// How many more observations the buffer takes.
    fn room(&self) -> usize {
        (self.capacity() - 1).saturating_sub(self.merged_nodes() + self.unmerged_nodes())
    }

    #[inline]
    fn make_room(&mut self, more: usize, budget: &dyn Budget) -> Result<(), OutOfMemory> {
        let (held, capacity, sweeps) = (self.heap_bytes(), self.capacity(), more > self.room());
        let (points, most) = (self.unmerged_nodes() + more, most_centroids(self.compression));
        let centroids = (most.min(self.merged_nodes() + points), most);
        let buffer = self.buffer.get_mut();
        reserve(&mut buffer.points, (points.min(capacity), capacity), held, budget)?;
        reserve(&mut buffer.preview, centroids, held, budget)?;
        if sweeps { reserve(&mut self.centroids, centroids, held, budget) } else { Ok(()) }
    }

    fn compress(&mut self) {
        let buffer = self.buffer.get_mut();
        buffer.sort();
        centroids::absorb(&self.centroids, &buffer.points, self.compression, &mut buffer.preview);
        std::mem::swap(&mut self.centroids, &mut buffer.preview);
        buffer.points.clear();
        buffer.sorted = 0;
        self.compressions = self.compressions.saturating_add(1);
    }

    /// Passes `read` the centroids of all observations.
    #[inline]
    fn with_centroids<R>(&self, read: impl FnOnce(&[Centroid]) -> R) -> R {
        let buffer = &mut *self.buffer.borrow_mut();
        if buffer.points.is_empty() {
            return read(&self.centroids);
        }
        if buffer.preview.is_empty() {
            buffer.sort();
            let mut swept = Vec::with_capacity(buffer.preview.capacity());
            centroids::absorb(&self.centroids, &buffer.points, self.compression, &mut swept);
            // A read must not change the size of a value, and a copy has nothing set aside.
            if swept.len() > buffer.preview.capacity() {
                return read(&swept);
            }
            buffer.preview.extend(swept);
        }
        read(&buffer.preview)
    }

    /// Passes `read` the distribution of the observations, if there are any.
    #[inline]
    pub fn inspect<R>(&self, read: impl FnOnce(Option<Distribution>) -> R) -> R {
        self.with_centroids(|centroids| {
            read(self.extremes().map(|(min, max)| Distribution { centroids, min, max }))
        })
    }

    /// A digest of all the observations of `parts`, in which one may appear more than once.
    pub fn union(
        parts: &[&Self],
        compression: u64,
        budget: &dyn Budget,
    ) -> Result<Self, DigestError> {
        let total = parts
            .iter()
            .try_fold(0, |total: i64, part| total.checked_add(part.observations()))
            .filter(|&total| total <= MAX_OBSERVATIONS)
            .ok_or(DigestError::Overflow)?;
        let len = parts.iter().map(|part| part.with_centroids(<[_]>::len)).sum();
        let (mut union, mut all) = (Self::new(compression), Vec::new());
        reserve(&mut all, (len, len), 0, budget)?;
        for part in parts {
            union.cover(part.min, part.max);
            part.with_centroids(|centroids| {
                all.extend(
                    centroids::weighted(centroids).map(|(mean, weight)| (Point::new(mean), weight)),
                );
            });
        }
        all.sort_by_key(|&(mean, _)| mean);

        let most = len.min(most_centroids(compression));
        reserve(&mut union.centroids, (most, most), footprint(&all), budget)?;
        let mut sweep = Sweep::new(&mut union.centroids, total, compression);
        all.into_iter().for_each(|(mean, weight)| sweep.push((mean.value(), weight)));
        sweep.close();
        union.compressions = (total > 0).into();
        Ok(union)
    }
}

/// Digests with buffered observations are never taken for equal.
impl PartialEq for Digest {
    fn eq(&self, other: &Self) -> bool {
        let facts = |digest: &Self| (digest.compression, digest.compressions, digest.extremes());
        self.unmerged_nodes() + other.unmerged_nodes() == 0
            && facts(self) == facts(other)
            && self.centroids == other.centroids
    }
}
