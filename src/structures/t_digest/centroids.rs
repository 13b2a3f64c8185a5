//! Centroids, and the sweep that combines neighbours as far as the scale function allows.

use std::f64::consts::TAU;

/// Lists of centroids are in order of their means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Centroid {
    pub mean: f64,
    /// The weight of this centroid and all before it, so that ranks can be bisected.
    pub end: i64,
}

/// A mean and a weight of at least 1.
pub type Weighted = (f64, i64);

pub fn total(centroids: &[Centroid]) -> i64 {
    centroids.last().map_or(0, |last| last.end)
}

pub fn weighted(centroids: &[Centroid]) -> impl Iterator<Item = Weighted> {
    let mut start = 0;
    centroids
        .iter()
        .map(move |&Centroid { mean, end }| (mean, end - std::mem::replace(&mut start, end)))
}

/// A number as an integer of the same order, which sorts several times as fast.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point(i64);

impl Point {
    #[inline(always)]
    fn flip(bits: i64) -> i64 {
        bits ^ ((bits >> 63) & i64::MAX)
    }

    #[inline(always)]
    pub fn new(value: f64) -> Self {
        Self(Self::flip(value.to_bits() as i64))
    }

    #[inline(always)]
    pub fn value(self) -> f64 {
        f64::from_bits(Self::flip(self.0) as u64)
    }
}

/// The value `share` of the way from `low` up to `high`, even if their difference overflows.
#[inline(always)]
pub fn between(low: f64, high: f64, share: f64) -> f64 {
    let value = low + (high - low) * share;
    if value <= high {
        return value;
    }
    std::hint::cold_path();
    (low * (1.0 - share) + high * share).clamp(low, high)
}

/// Takes weighted values in ascending order, and appends their centroids to a list.
struct Sweep<'a> {
    out: &'a mut Vec<Centroid>,
    total: i64,
    /// A centroid may weigh the weight before it times the weight after it, divided by this; with
    /// its own weight counted on either side.
    scale: f64,
    /// The centroid being filled, if its weight is above 0.
    mean: f64,
    weight: i64,
    before: i64,
    room_at_start: f64,
}

impl Sweep<'_> {
    #[inline(always)]
    fn room_at(&self, rank: i64) -> f64 {
        rank as f64 * (self.total - rank) as f64
    }

    #[inline(always)]
    fn push(&mut self, (mean, weight): Weighted) {
        let together = self.weight + weight;
        let size = together as f64 * self.scale;
        if size <= self.room_at_start && size <= self.room_at(self.before + together) {
            self.mean = between(self.mean, mean, weight as f64 / together as f64);
            self.weight = together;
        } else {
            self.close();
            (self.mean, self.weight, self.room_at_start) =
                (mean, weight, self.room_at(self.before));
        }
    }

    #[inline(always)]
    fn close(&mut self) {
        if self.weight > 0 {
            self.before += self.weight;
            self.out.push(Centroid { mean: self.mean, end: self.before });
        }
    }
}

/// Fills `out` with the centroids of `centroids` and the ascending `more`, which together weigh
/// `total`.
#[inline]
pub fn combine(
    centroids: &[Centroid],
    more: impl Iterator<Item = Weighted>,
    (total, compression): (i64, u64),
    out: &mut Vec<Centroid>,
) {
    out.clear();
    let scale = compression as f64 * total as f64 / (TAU * libm::log(total as f64));
    let mut sweep =
        Sweep { out, total, scale, mean: 0.0, weight: 0, before: 0, room_at_start: -1.0 };
    let mut centroids = weighted(centroids);
    let mut next = centroids.next();
    for other in more {
        while let Some(centroid) = next.filter(|&(mean, _)| mean <= other.0) {
            sweep.push(centroid);
            next = centroids.next();
        }
        sweep.push(other);
    }
    for centroid in next.into_iter().chain(centroids) {
        sweep.push(centroid);
    }
    sweep.close();
}
