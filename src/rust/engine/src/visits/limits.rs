//! The outcome's mean at each possible visit, given that the visit takes place.
//!
//! The outcome's linear predictor and the visit's are jointly normal, whatever the number of
//! subject effects, so one integral over the visit's is enough. This holds unless the process
//! depends on a mean on the response's scale, a discrete lagged outcome, or the last one seen.

use super::scenario::{Link, Scenario};
use crate::family::Family;
use numeric::hermite::gauss_hermite;
use numeric::lanes::exp;
use numeric::legendre::gauss_legendre;
use numeric::special::{normal_cdf, normal_density};
use numeric::{Result, Workers};

/// The standard normal has no mass worth counting beyond this.
const REACH: f64 = 8.5;

#[derive(Clone, Copy, Debug)]
pub struct CellLimits {
    /// P(visit)
    pub rate: f64,
    /// E[Y]
    pub complete: f64,
    /// E[Y | visit]
    pub exact: f64,
    /// z' Sigma gamma: how far eq. 7 moves the linear predictor.
    pub shift: f64,
    /// E[Y | visit] by eq. 7.
    pub closed_form: f64,
}

/// The joint distribution of the outcome's linear predictor and the visit's.
struct Pair {
    outcome_mean: f64,
    outcome_variance: f64,
    visit_mean: f64,
    visit_variance: f64,
    covariance: f64,
}

impl Pair {
    fn at(scenario: &Scenario, cell: usize) -> Self {
        let Scenario { now, earlier, process, sigma, .. } = scenario;
        let mut pair = Self {
            outcome_mean: now.fixed[cell],
            outcome_variance: 0.0,
            visit_mean: process.baseline[cell]
                + process.mean * now.fixed[cell]
                + process.lagged * earlier.fixed[cell],
            visit_variance: process.frailty.powi(2) + (process.lagged * sigma).powi(2),
            covariance: 0.0,
        };
        for (k, direct) in process.effects.iter().enumerate() {
            let own = now.random[(cell, k)];
            let loading = direct + process.mean * own + process.lagged * earlier.random[(cell, k)];
            pair.outcome_variance += own * own;
            pair.visit_variance += loading * loading;
            pair.covariance += own * loading;
        }
        pair
    }
}

struct Integrator<'a> {
    scenario: &'a Scenario<'a>,
    hermite: Vec<(f64, f64)>,
    legendre: Vec<(f64, f64)>,
}

impl Integrator<'_> {
    /// E[Y] where the linear predictor is normal (sections 3.3 to 3.5).
    fn marginal_mean(&self, mean: f64, variance: f64) -> f64 {
        let logistic = |x| Link::Logit.probability(x);
        let sd = variance.sqrt();
        match self.scenario.family {
            Family::Poisson => exp(mean + 0.5 * variance),
            Family::Probit => normal_cdf(mean / (1.0 + variance).sqrt()),
            Family::Logit if sd < 2.0 => {
                self.hermite.iter().map(|(x, w)| w * logistic(mean + sd * x)).sum()
            }
            Family::Logit => {
                let nodes = self.normal_nodes(REACH, -mean / sd, sd);
                nodes.map(|(x, w)| w * logistic(mean + sd * x)).sum()
            }
            Family::Gaussian => mean,
            Family::Ordinal { .. } | Family::Multinomial { .. } => unreachable!("R refuses these"),
        }
    }

    /// A rule for the standard normal within `reach` of zero. Its panels meet at `bend`, where the
    /// integrand may have a kink, and are there no wider than 1 / `steepness`.
    fn normal_nodes(
        &self,
        reach: f64,
        bend: f64,
        steepness: f64,
    ) -> impl Iterator<Item = (f64, f64)> + '_ {
        let bend = if bend.is_finite() { bend.clamp(-reach, reach) } else { 0.0 };
        let side = move |direction: f64| {
            let grow = |&(from, width): &(f64, f64)| Some((from + width, (2.0 * width).min(1.5)));
            std::iter::successors(Some((0.0, steepness.clamp(1.0, 1e6).recip())), grow)
                .take_while(move |(from, _)| direction * bend + from < reach)
                .map(move |(from, width)| (bend + direction * from, direction * width))
        };
        side(1.0).chain(side(-1.0)).flat_map(|(start, width)| {
            self.legendre.iter().map(move |(x, w)| {
                let node = start + width * x;
                (node, w * width.abs() * normal_density(node))
            })
        })
    }

    /// P(visit) before the second factor, and E[Y | visit].
    fn select(&self, pair: &Pair) -> (f64, f64) {
        let sd = pair.visit_variance.sqrt();
        let slope = if sd > 0.0 { pair.covariance / sd } else { 0.0 };
        let rest = (pair.outcome_variance - slope * slope).max(0.0);
        // The visit's link tilts the normal by at most sd, and a log outcome link by the slope.
        let tilt = if self.scenario.family == Family::Poisson { sd + slope.abs() } else { sd };
        let (mut rate, mut total) = (0.0, 0.0);
        for (x, weight) in self.normal_nodes((REACH + tilt).min(37.0), -pair.visit_mean / sd, sd) {
            let mass = weight * self.scenario.process.link.probability(pair.visit_mean + sd * x);
            rate += mass;
            total += mass * self.marginal_mean(pair.outcome_mean + slope * x, rest);
        }
        (rate, total / rate)
    }

    fn limits(&self, cell: usize) -> CellLimits {
        let (pair, process) = (Pair::at(self.scenario, cell), &self.scenario.process);
        let complete = self.marginal_mean(pair.outcome_mean, pair.outcome_variance);
        if process.scheduled[cell % self.scenario.times()] {
            let (exact, closed_form) = (complete, complete);
            return CellLimits { rate: 1.0, complete, exact, shift: 0.0, closed_form };
        }
        let ((rate, exact), shift) = (self.select(&pair), pair.covariance);
        let closed_form = self.marginal_mean(pair.outcome_mean + shift, pair.outcome_variance);
        CellLimits { rate: rate * process.factor[cell], complete, exact, shift, closed_form }
    }
}

pub fn limits(scenario: &Scenario, workers: &Workers) -> Result<Vec<CellLimits>> {
    let pairs = |(nodes, weights): (Vec<f64>, Vec<f64>)| nodes.into_iter().zip(weights).collect();
    let (hermite, legendre) = (pairs(gauss_hermite(40)), pairs(gauss_legendre(8)));
    let integrator = Integrator { scenario, hermite, legendre };
    let cells = scenario.now.fixed.len();
    let chunks = workers.map_chunks(cells, 64, 2_000.0 * cells as f64, |cells| {
        Ok(cells.map(|cell| integrator.limits(cell)).collect::<Vec<_>>())
    })?;
    Ok(chunks.concat())
}
