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
use centroids::{Centroid, Point};
use std::cell::RefCell;
use std::{mem, ptr};

pub const MAX_COMPRESSION: u64 = 1 << 32;

/// Half of what the weights can hold, as saving rounds them to doubles.
const MAX_OBSERVATIONS: i64 = 1 << 62;

/// Up to this many new values are placed one by one, not sorted.
const FEW: usize = 8;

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
    fn clear(&mut self) {
        self.points.clear();
        self.sorted = 0;
        self.preview.clear();
    }

    fn sort(&mut self) {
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

    /// Fills `out` with the centroids of `centroids` and the points.
    fn sweep(&mut self, centroids: &[Centroid], compression: u64, out: &mut Vec<Centroid>) {
        self.sort();
        let total = centroids::total(centroids) + self.points.len() as i64;
        let points = self.points.iter().map(|point| (point.value(), 1));
        centroids::combine(centroids, points, (total, compression), out);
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

/// Unlike `f64::min`, it picks the same of two zeros on every CPU.
#[inline(always)]
fn lesser(known: f64, new: f64) -> f64 {
    if new < known { new } else { known }
}

#[inline(always)]
fn greater(known: f64, new: f64) -> f64 {
    if new > known { new } else { known }
}

impl Digest {
    /// Memory is taken as observations come. `compression` is from 1 to [`MAX_COMPRESSION`].
    pub fn new(compression: u64) -> Self {
        let (centroids, buffer) = Default::default();
        Self { compression, min: f64::MAX, max: f64::MIN, centroids, compressions: 0, buffer }
    }

    /// Empties it, and keeps its memory for the observations to come.
    pub fn reset(&mut self) {
        (self.min, self.max, self.compressions) = (f64::MAX, f64::MIN, 0);
        self.centroids.clear();
        self.buffer.get_mut().clear();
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

    /// Adds finite values: all of them, or on failure none.
    #[inline]
    pub fn add(&mut self, mut values: &[f64], budget: &dyn Budget) -> Result<(), DigestError> {
        if self.observations() > MAX_OBSERVATIONS - values.len() as i64 {
            return Err(DigestError::Overflow);
        }
        // Values that trickle in may have reads between them, and each of those sweeps the whole
        // buffer. So once answers are estimates anyway, the buffer is kept short.
        let sweeps_early = values.len() <= FEW
            && self.compressions > 0
            && self.unmerged_nodes() >= self.merged_nodes().max(FEW);
        self.make_room(values.len(), sweeps_early || values.len() > self.room(), budget)?;
        if sweeps_early {
            self.compress();
        }
        let extremes = |(min, max), &value| (lesser(min, value), greater(max, value));
        (self.min, self.max) = values.iter().fold((self.min, self.max), extremes);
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
    fn make_room(
        &mut self,
        more: usize,
        sweeps: bool,
        budget: &dyn Budget,
    ) -> Result<(), OutOfMemory> {
        let (held, capacity) = (self.heap_bytes(), self.capacity());
        let (points, most) = (self.unmerged_nodes() + more, most_centroids(self.compression));
        let centroids = (most.min(self.merged_nodes() + points), most);
        let buffer = self.buffer.get_mut();
        reserve(&mut buffer.points, (points.min(capacity), capacity), held, budget)?;
        reserve(&mut buffer.preview, centroids, held, budget)?;
        if sweeps { reserve(&mut self.centroids, centroids, held, budget) } else { Ok(()) }
    }

    fn compress(&mut self) {
        let buffer = self.buffer.get_mut();
        let mut swept = mem::take(&mut buffer.preview);
        if swept.is_empty() {
            buffer.sweep(&self.centroids, self.compression, &mut swept);
        }
        buffer.preview = mem::replace(&mut self.centroids, swept);
        buffer.clear();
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
            let mut swept = Vec::with_capacity(buffer.preview.capacity());
            buffer.sweep(&self.centroids, self.compression, &mut swept);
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
        let mut union = Self::new(compression);
        let Some((last, others)) = parts.split_last() else { return Ok(union) };
        union.min = parts.iter().map(|part| part.min).fold(union.min, lesser);
        union.max = parts.iter().map(|part| part.max).fold(union.max, greater);
        let count = |part: &&Self| part.with_centroids(<[_]>::len);
        let len: usize = others.iter().map(count).sum();
        let most = most_centroids(compression).min(len + count(last));
        reserve(&mut union.centroids, (most, most), 0, budget)?;
        let (sizes, out) = ((total, compression), &mut union.centroids);
        match others {
            [other] if !ptr::eq(*other, *last) => other.with_centroids(|more| {
                last.with_centroids(|own| {
                    centroids::combine(own, centroids::weighted(more), sizes, out)
                });
            }),
            _ => {
                let mut gathered = Vec::new();
                reserve(&mut gathered, (len, len), footprint(out), budget)?;
                for part in others {
                    part.with_centroids(|centroids| {
                        let keyed = |(mean, weight)| (Point::new(mean), weight);
                        gathered.extend(centroids::weighted(centroids).map(keyed));
                    });
                }
                gathered.sort_by_key(|&(mean, _)| mean);
                let more = gathered.into_iter().map(|(mean, weight)| (mean.value(), weight));
                last.with_centroids(|own| centroids::combine(own, more, sizes, out));
            }
        }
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
