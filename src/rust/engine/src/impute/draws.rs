//! Imputed values with their random numbers kept apart, so that they can be shifted afterwards.

use crate::family::Family;
use crate::regression::logistic;
use numeric::lanes::exp;
use numeric::special::normal_cdf;
use numeric::streams::Stream;
use rand::RngExt;
use rand::distr::Open01;

/// Above this mean a count's distribution comes from its Cornish-Fisher expansion.
const LARGE_COUNT: f64 = 500.0;

/// Draw k is the quantile at `uniforms[k]` of its family, with the linear predictor `predictors[k]`.
pub struct Draws {
    /// Under `Gaussian` the predictors are the values themselves.
    family: Family,
    predictors: Vec<f64>,
    cuts: Vec<f64>,
    uniforms: Vec<f64>,
}

impl Draws {
    pub fn of_values(values: Vec<f64>) -> Self {
        Self { family: Family::Gaussian, predictors: values, cuts: vec![], uniforms: vec![] }
    }

    /// Binary values, counts or, with `cuts`, ordinal values.
    pub fn new(family: Family, predictors: Vec<f64>, cuts: &[f64], stream: &mut Stream) -> Self {
        let uniforms = predictors.iter().map(|_| stream.sample(Open01)).collect();
        let cuts = if cuts.is_empty() { vec![0.0] } else { cuts.to_vec() };
        Self { family, predictors, cuts, uniforms }
    }

    /// The same, with each random number confined to those that give the value drawn elsewhere.
    pub fn giving(mut self, values: &[f64]) -> Self {
        for (k, &value) in values.iter().enumerate() {
            let [below, above] = [value - 1.0, value].map(|y| self.cdf(y, self.predictors[k]));
            self.uniforms[k] = below + self.uniforms[k] * (above - below);
        }
        self
    }

    /// Draw number `k`, with `shift` added to its linear predictor.
    #[inline]
    pub fn value(&self, k: usize, shift: f64) -> f64 {
        let eta = self.predictors[k] + shift;
        match self.family {
            Family::Gaussian => eta,
            Family::Poisson => poisson_quantile(exp(eta), self.uniforms[k]),
            _ => {
                let is_passed = |&cut: &usize| self.cdf(cut as f64, eta) < self.uniforms[k];
                (0..self.cuts.len()).take_while(is_passed).count() as f64
            }
        }
    }

    /// P(Y <= `value`)
    #[inline]
    fn cdf(&self, value: f64, eta: f64) -> f64 {
        match (self.family, self.cuts.get(value as usize)) {
            _ if value < 0.0 => 0.0,
            (Family::Poisson, _) => poisson_cdf(exp(eta), value),
            (_, None) => 1.0,
            (Family::Probit, Some(cut)) => normal_cdf(cut - eta),
            (_, Some(cut)) => logistic(cut - eta).0,
        }
    }
}

/// P(Y <= 0), P(Y <= 1), ..., for as long as they still rise.
fn poisson_sums(mean: f64) -> impl Iterator<Item = f64> {
    let next = move |&(count, mass, sum): &(f64, f64, f64)| {
        let mass = mass * mean / (count + 1.0);
        (count < mean || mass > 1e-18).then_some((count + 1.0, mass, sum + mass))
    };
    std::iter::successors(Some((0.0, exp(-mean), exp(-mean))), next).map(|(.., sum)| sum)
}

fn poisson_cdf(mean: f64, count: f64) -> f64 {
    if mean <= LARGE_COUNT {
        return poisson_sums(mean).nth(count as usize).unwrap_or(1.0);
    }
    let z = ((count + 0.5 - mean) / mean.sqrt()).clamp(-12.0, 12.0);
    normal_cdf(z - (z * z - 1.0) / (6.0 * mean.sqrt()))
}

fn poisson_quantile(mean: f64, probability: f64) -> f64 {
    if mean <= LARGE_COUNT {
        return poisson_sums(mean).take_while(|&sum| sum < probability).count() as f64;
    }
    let (mut below, mut above) = (mean - 12.0 * mean.sqrt(), mean + 12.0 * mean.sqrt());
    for _ in 0..(above - below).log2() as usize + 3 {
        let middle = (0.5 * (below + above)).floor();
        *(if poisson_cdf(mean, middle) < probability { &mut below } else { &mut above }) = middle;
    }
    above.floor()
}

#[cfg(test)]
mod tests {
    use super::*;
    use numeric::streams::stream;

    #[test]
    fn poisson_quantiles_are_those_of_qpois() {
        // qpois(c(0.05, 0.5, 0.98), mean)
        let known = [(0.3, [0, 0, 2]), (40.0, [30, 40, 53]), (2000.0, [1927, 2000, 2092])];
        for (mean, quantiles) in known {
            assert_eq!([0.05, 0.5, 0.98].map(|p| poisson_quantile(mean, p) as i32), quantiles);
        }
    }

    #[test]
    fn given_values_come_back_and_rise_with_the_shift() {
        let cases: [(Family, f64, &[f64], [f64; 3]); 4] = [
            (Family::Probit, 0.4, &[], [0.0, 1.0, 0.0]),
            (Family::Ordinal { levels: 3 }, 0.4, &[-1.0, 1.0], [0.0, 1.0, 2.0]),
            (Family::Poisson, 1.0, &[], [0.0, 3.0, 9.0]),
            (Family::Poisson, 7.0, &[], [1000.0, 1097.0, 1200.0]),
        ];
        for (family, eta, cuts, values) in cases {
            let draws = Draws::new(family, vec![eta; 3], cuts, &mut stream(1, 0)).giving(&values);
            assert_eq!([0, 1, 2].map(|k| draws.value(k, 0.0)), values);
            assert!(draws.value(0, 6.0) > values[0] && draws.value(1, -6.0) < values[1]);
        }
    }
}
