//! Estimates from centroids, by RedisBloom's arithmetic.
//!
//! A centroid stands at the middle of its ranks, and values between two are interpolated. One of
//! weight 1 is an observation, and so holds its value for half a rank to either side.

use super::centroids::{self, Centroid, between};

/// At least one observation.
#[derive(Clone, Copy)]
pub struct Distribution<'a> {
    pub(super) centroids: &'a [Centroid],
    pub(super) min: f64,
    pub(super) max: f64,
}

/// A centroid as interpolation sees it.
struct Knot {
    mean: f64,
    middle: f64,
    /// How far to either side of the middle its value holds.
    reach: f64,
}

impl Distribution<'_> {
    fn total(self) -> i64 {
        centroids::total(self.centroids)
    }

    fn weight_before(self, index: usize) -> i64 {
        centroids::total(&self.centroids[..index])
    }

    fn knot(self, index: usize) -> Knot {
        let (Centroid { mean, end }, start) = (self.centroids[index], self.weight_before(index));
        let reach = if end - start == 1 { 0.5 } else { 0.0 };
        Knot { mean, middle: start as f64 + (end - start) as f64 / 2.0, reach }
    }

    /// The value below which `share` of the observations lie.
    pub fn quantile(self, share: f64) -> f64 {
        let (total, count) = (self.total() as f64, self.centroids.len());
        let rank = share * total;
        if rank < 1.0 {
            return self.min;
        }
        let holder = self.centroids.partition_point(|centroid| centroid.end <= rank as i64);
        let next = holder + usize::from(holder < count && self.knot(holder).middle <= rank);
        if rank > total - 1.0 || next == count {
            return self.max;
        }
        let (low, high) = (self.knot(next.saturating_sub(1)), self.knot(next));
        let (left, right) = (rank - low.middle - low.reach, high.middle - rank - high.reach);
        if left < 0.0 {
            return low.mean;
        } else if right <= 0.0 {
            return high.mean;
        }
        let value = (low.mean * right + high.mean * left) / (right + left);
        if value.is_finite() {
            value.clamp(low.mean, high.mean)
        } else {
            between(low.mean, high.mean, left / (right + left))
        }
    }

    /// The share of the observations below `value`, with half of those equal to it.
    pub fn cdf(self, value: f64) -> f64 {
        if value < self.min || value > self.max {
            return f64::from(value > self.max);
        }
        let below = self.centroids.partition_point(|centroid| centroid.mean < value);
        let through = match &self.centroids[below..] {
            [next, ..] if next.mean > value => below,
            rest => below + rest.partition_point(|centroid| centroid.mean <= value),
        };
        let rank = if below < through || below == 0 || below == self.centroids.len() {
            let before = self.weight_before(below);
            before as f64 + (self.weight_before(through) - before) as f64 / 2.0
        } else {
            let (low, high) = (self.knot(below - 1), self.knot(below));
            let ranks = high.middle - low.middle - low.reach - high.reach;
            let (part, whole) = (value - low.mean, high.mean - low.mean);
            let gained = if whole.is_finite() && (ranks * part).is_finite() {
                ranks * part / whole
            } else {
                ranks * ((value / 2.0 - low.mean / 2.0) / (high.mean / 2.0 - low.mean / 2.0))
            };
            low.middle + low.reach + gained
        };
        rank / self.total() as f64
    }

    /// The number of observations below `value`, or if `reverse` above it, with half of those
    /// equal to it. It is -1 for a value before them all.
    pub fn rank(self, value: f64, reverse: bool) -> i64 {
        let total = self.total();
        if value < self.min || value > self.max {
            return if (value < self.min) == reverse { total } else { -1 };
        }
        let below = self.cdf(value) * total as f64;
        let (whole, fraction) = (below as i64, below - below as i64 as f64);
        if reverse {
            total - whole - i64::from(fraction >= 0.5)
        } else {
            whole + i64::from(fraction > 0.5)
        }
    }

    /// The value that has `rank` observations below it, or if `reverse` above it.
    pub fn at_rank(self, rank: i64, reverse: bool) -> f64 {
        let total = self.total();
        let at = |rank: i64| self.quantile(rank as f64 / total as f64);
        match (reverse, rank) {
            (false, _) if rank >= total => f64::INFINITY,
            (true, _) if rank >= total => f64::NEG_INFINITY,
            (true, 0) => self.max,
            (true, _) => at(total - rank - 1),
            (false, _) => at(rank),
        }
    }

    /// The mean of the observations between two quantiles, `low` being the smaller.
    pub fn trimmed_mean(self, low: f64, high: f64) -> f64 {
        let total = self.total();
        let from = ((total as f64 * low).floor() as i64).min(total - 1);
        let to = ((total as f64 * high).ceil() as i64).clamp(from + 1, total);
        let first = self.centroids.partition_point(|centroid| centroid.end <= from);
        let parts = || {
            let mut start = from;
            self.centroids[first..].iter().map_while(move |centroid| {
                let weight = centroid.end.min(to) - std::mem::replace(&mut start, centroid.end);
                (weight > 0).then_some((centroid.mean, weight as f64))
            })
        };
        let count = (to - from) as f64;
        let mean = parts().fold(0.0, |sum, (mean, weight)| sum + mean * weight) / count;
        if mean.is_finite() {
            return mean;
        }
        parts().map(|(mean, weight)| mean * (weight / count)).sum::<f64>().clamp(self.min, self.max)
    }
}
