//! Imputation by copying an observed value: predictive mean matching and propensity strata.

use numeric::streams::Stream;
use rand::RngExt;
use rand_distr::{Distribution, Exp1};
use std::ops::Range;

/// The donors that a value is drawn from, and the fewest in a propensity stratum.
const DONORS: usize = 5;

/// The subjects with data, sorted by a score. Each has a Bayesian bootstrap weight, which carries
/// the uncertainty about the distribution among donors who count as alike.
pub struct Donors {
    scores: Vec<f64>,
    values: Vec<f64>,
    /// The total weight of the donors before each one, and of all.
    weights: Vec<f64>,
}

impl Donors {
    pub fn new(scores: &[f64], values: &[f64], stream: &mut Stream) -> Self {
        // Scores that differ only by rounding are ties. Their scale is about one.
        let snapped = scores.iter().map(|score| (score * 1e8).round() / 1e8 + 0.0);
        let mut pairs: Vec<(f64, f64)> = snapped.zip(values.iter().copied()).collect();
        pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.total_cmp(&b.1)));
        let mut weights = vec![0.0; pairs.len() + 1];
        for (k, weight) in Exp1.sample_iter(stream).take(pairs.len()).enumerate() {
            weights[k + 1] = weights[k] + f64::abs(weight);
        }
        let (scores, values) = pairs.into_iter().unzip();
        Self { scores, values, weights }
    }

    /// The value of one of the nearest donors, or of one tied with that donor.
    pub fn nearest(&self, score: f64, stream: &mut Stream) -> f64 {
        let count = DONORS.min(self.scores.len());
        let above = self.scores.partition_point(|&other| other < score);
        let mut start = above.saturating_sub(count);
        while start + count < self.scores.len()
            && self.scores[start + count] - score < score - self.scores[start]
        {
            start += 1;
        }
        // Tied or not, the same random numbers are used up, so a shift leaves later draws theirs.
        let (chosen, share) = (start + stream.random_range(0..count), stream.random());
        let tied = |other: usize| self.scores.get(other) == Some(&self.scores[chosen]);
        if !tied(chosen + 1) && !tied(chosen.wrapping_sub(1)) {
            return self.values[chosen];
        }
        self.pick(self.with_ties(chosen..chosen + 1), share)
    }

    /// The value of a donor in the stratum of `score`. Strata hold sqrt(n) of the n donors each,
    /// and are halved in turn at the high end, where donors are scarce and recipients many.
    pub fn in_stratum(&self, score: f64, stream: &mut Stream) -> f64 {
        let count = self.scores.len();
        let size = count.isqrt().max(DONORS);
        let from_top = count - self.scores.partition_point(|&other| other < score).min(count - 1);
        let (mut upper, mut width) = (0, DONORS);
        while upper + width < from_top && upper + width + DONORS <= count {
            (upper, width) = (upper + width, size.min(2 * width));
        }
        let lower = if upper + width + DONORS <= count { upper + width } else { count };
        self.pick(self.with_ties(count - lower..count - upper), stream.random())
    }

    fn with_ties(&self, range: Range<usize>) -> Range<usize> {
        let (low, high) = (self.scores[range.start], self.scores[range.end - 1]);
        self.scores.partition_point(|&s| s < low)..self.scores.partition_point(|&s| s <= high)
    }

    /// The value at the given `share` of the weight in `range`.
    fn pick(&self, range: Range<usize>, share: f64) -> f64 {
        let (before, after) = (self.weights[range.start], self.weights[range.end]);
        let point = before + share * (after - before);
        let passed = self.weights[range.start + 1..range.end].partition_point(|&w| w < point);
        self.values[range.start + passed]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use numeric::streams::stream;
    use std::collections::BTreeSet;

    fn reached(scores: &[f64], draw: impl Fn(&Donors, &mut Stream) -> f64) -> Vec<usize> {
        let values: Vec<f64> = (0..scores.len()).map(|k| k as f64).collect();
        let mut stream = stream(1, 0);
        let values =
            (0..2000).map(|_| draw(&Donors::new(scores, &values, &mut stream), &mut stream));
        values.map(|value| value as usize).collect::<BTreeSet<_>>().into_iter().collect()
    }

    #[test]
    fn matching_reaches_the_five_nearest_and_all_their_ties() {
        let line: Vec<f64> = (0..20).map(f64::from).collect();
        assert_eq!(reached(&line, |d, s| d.nearest(7.2, s)), [5, 6, 7, 8, 9]);
        assert_eq!(reached(&line, |d, s| d.nearest(99.0, s)), [15, 16, 17, 18, 19]);
        let steps: Vec<f64> = (0..20).map(|k| f64::from(k / 10)).collect();
        assert_eq!(reached(&steps, |d, s| d.nearest(0.1, s)), Vec::from_iter(0..10));
    }

    #[test]
    fn strata_narrow_towards_high_scores() {
        let line: Vec<f64> = (0..100).map(f64::from).collect();
        assert_eq!(reached(&line, |d, s| d.in_stratum(200.0, s)), Vec::from_iter(95..100));
        assert_eq!(reached(&line, |d, s| d.in_stratum(90.0, s)), Vec::from_iter(85..95));
        assert_eq!(reached(&line, |d, s| d.in_stratum(-3.0, s)), Vec::from_iter(0..5));
    }
}
