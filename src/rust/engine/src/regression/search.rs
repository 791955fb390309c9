//! Newton's method with step halving, which is enough for a concave log-likelihood.

use super::design::{Design, weighted_cross};
use super::likelihood::{Derivatives, derivatives, logistic};
use super::{Ending, Options, Penalty};
use crate::family::Family;
use numeric::lanes::{add_scaled, dot};
use numeric::{Failure, Matrix, Result, Workers};

const MAX_ITERATIONS: usize = 500;
const MAX_HALVINGS: usize = 50;
/// A step that moves some row's predictor by `RUNAWAY`, yet gains under `FLAT`, leads to infinity.
const RUNAWAY: f64 = 0.05;
const FLAT: f64 = 1e-9;

pub struct Search<'a> {
    pub family: Family,
    pub design: &'a Design,
    pub options: &'a Options<'a>,
    /// The ridge's precision, in working coordinates.
    pub precision: Option<Matrix>,
    /// The parameters that are not held at zero.
    pub free: Vec<usize>,
    pub workers: &'a Workers,
}

pub struct Point {
    pub at: Vec<f64>,
    /// These include the penalty, except for the information under Firth's.
    pub derivatives: Derivatives,
    pub penalty: f64,
    /// Newton's step from here.
    pub step: Vec<f64>,
}

impl Search<'_> {
    /// `None` where the log-likelihood is not finite or has lost its curvature.
    pub fn point(&self, at: Vec<f64>) -> Result<Option<Point>> {
        let mut derivatives = derivatives(self.family, self.design, &at, self.workers)?;
        if !derivatives.value.is_finite() {
            return Ok(None);
        }
        let (mut penalty, mut curvature) = (0.0, None);
        if let Some(precision) = &self.precision {
            let pull = precision.apply(&at);
            penalty = -0.5 * dot(&pull, &at);
            add_scaled(&mut derivatives.score, -1.0, &pull);
            derivatives.information.add_scaled(1.0, precision);
        }
        if self.options.penalty == Penalty::Firth {
            let Some(factor) = derivatives.information.cholesky() else { return Ok(None) };
            penalty = 0.5 * factor.ln_determinant();
            curvature = Some(self.add_firth(&at, &factor.inverse_root(), &mut derivatives)?);
        }
        derivatives.value += penalty;
        let curvature = curvature.as_ref().unwrap_or(&derivatives.information);
        let Some(factor) = curvature.select(&self.free, &self.free).cholesky() else {
            return Ok(None);
        };
        let score: Vec<f64> = self.free.iter().map(|&j| derivatives.score[j]).collect();
        let mut step = vec![0.0; at.len()];
        self.free.iter().zip(factor.solve(&score)).for_each(|(&j, change)| step[j] = change);
        Ok(Some(Point { at, derivatives, penalty, step }))
    }

    /// Firth (1993): a row of leverage h adds h / 2 successes and as many failures. Adds their
    /// score, and returns the information of the data so augmented.
    fn add_firth(
        &self,
        at: &[f64],
        root: &Matrix,
        derivatives: &mut Derivatives,
    ) -> Result<Matrix> {
        let design = self.design;
        let mut spread = vec![0.0; design.rows()];
        for k in 0..root.cols {
            let whitened = design.predictor(&root.column(k)[..=k], self.workers)?;
            spread.iter_mut().zip(whitened).for_each(|(sum, value)| *sum += value * value);
        }
        let (mut slopes, mut weights) =
            (design.predictor(at, self.workers)?, design.weights.clone());
        for i in 0..spread.len() {
            let (p, q) = logistic(slopes[i] + design.offset[i]);
            let leverage = p * q * spread[i];
            slopes[i] = leverage * (0.5 - p);
            weights[i] *= p * q * (1.0 + leverage);
        }
        add_scaled(&mut derivatives.score, 1.0, &design.project(&slopes, self.workers)?);
        weighted_cross(&design.columns, &weights, self.workers)
    }

    /// Climbs from the first of `starts` that is valid. On convergence the last step is taken
    /// without a new evaluation.
    pub fn climb(&self, starts: impl Iterator<Item = Vec<f64>>) -> Result<(Point, Ending)> {
        let first = starts.filter_map(|start| self.point(start).transpose()).next();
        let mut point = first.unwrap_or(Err(Failure::because("no_start")))?;
        let unit = self.design.weights.iter().sum::<f64>() / self.design.rows() as f64;
        for _ in 0..MAX_ITERATIONS {
            let gain = 0.5 * dot(&point.derivatives.score, &point.step);
            if gain < unit * self.options.tolerance.max(FLAT) {
                let running = self.runs_away(&point.step)?;
                if running && gain < unit * FLAT {
                    return Ok((point, Ending::Separated));
                }
                if !running && gain < unit * self.options.tolerance {
                    add_scaled(&mut point.at, 1.0, &point.step);
                    point.derivatives.value += gain;
                    return Ok((point, Ending::Converged));
                }
            }
            match self.advance(&point)? {
                Some(next) => point = next,
                None => break,
            }
        }
        let running = self.runs_away(&point.step)?;
        Ok((point, if running { Ending::Separated } else { Ending::Stalled }))
    }

    fn advance(&self, point: &Point) -> Result<Option<Point>> {
        let floor = point.derivatives.value - 1e-11 * (1.0 + point.derivatives.value.abs());
        for halvings in 0..MAX_HALVINGS {
            let mut at = point.at.clone();
            add_scaled(&mut at, 0.5_f64.powi(halvings as i32), &point.step);
            if let Some(next) = self.point(at)?.filter(|next| next.derivatives.value >= floor) {
                return Ok(Some(next));
            }
        }
        Ok(None)
    }

    /// Whether, without a penalty, `step` moves some row's predictor or a cut by over `RUNAWAY`.
    fn runs_away(&self, step: &[f64]) -> Result<bool> {
        // A working column has mean square one, so no entry exceeds the root of the rows.
        let length: f64 = step.iter().map(|change| change.abs()).sum();
        let is_short = length * (self.design.rows() as f64).sqrt() <= RUNAWAY;
        if is_short || self.options.penalty != Penalty::None {
            return Ok(false);
        }
        let size = self.design.columns.len();
        let (slopes, cuts) = step.split_at(size * super::predictors(self.family));
        let is_far = |moves: &[f64]| moves.iter().any(|change| change.abs() > RUNAWAY);
        for part in slopes.chunks(size.max(1)) {
            if is_far(&self.design.predictor(part, self.workers)?) {
                return Ok(true);
            }
        }
        Ok(is_far(cuts))
    }
}
