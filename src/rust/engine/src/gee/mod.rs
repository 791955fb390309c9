//! Generalised estimating equations (Liang and Zeger 1986) with sandwich covariances.

mod correlation;
mod equations;
mod lags;

pub use correlation::Correlation;

use crate::family::Family;
use crate::regression::{self, Design, Ending, Regression, logistic};
use crate::subjects::Subjects;
use equations::{Equations, Sums};
use numeric::lanes::{add_scaled, dot, exp};
use numeric::special::{normal_cdf, normal_density};
use numeric::{Columns, Failure, Matrix, Result, Workers};

const MAX_ITERATIONS: usize = 200;
/// Converged once a step moves the coefficients by less than this many standard errors, and the
/// correlations by less than this.
const TOLERANCE: f64 = 1e-7;

/// To refit on another outcome: `Model { values, ..model }.fit(..)`.
#[derive(Clone, Copy)]
pub struct Model<'a> {
    /// Gaussian, logit, probit or Poisson.
    pub family: Family,
    pub correlation: Correlation,
    pub subjects: &'a Subjects,
    /// Each row's visit, from zero, rising within a subject.
    pub visits: &'a [usize],
    pub x: Columns<'a>,
    /// Rows with NaN are left out, as are those of weight zero.
    pub values: &'a [f64],
    pub weights: Option<&'a [f64]>,
    pub offset: Option<&'a [f64]>,
}

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Needed if the values lie outside the family's range, as pseudo-outcomes do.
    pub start: Option<&'a [f64]>,
    /// Mancl and DeRouen's correction of the sandwich.
    pub small_sample: bool,
}

#[derive(Clone, Debug)]
pub struct Fit {
    pub coefficients: Vec<f64>,
    /// A column for each subject: its influence on the coefficients.
    pub influence: Matrix,
    /// R, with R R' = (D' V^-1 D)^-1 for V free of the scale.
    pub root: Matrix,
    /// The weighted mean of the squared Pearson residuals.
    pub scale: f64,
    /// Unstructured ones come in the order 1:2, 1:3, 2:3, 1:4, ...; NaN where no pair informs one.
    pub correlations: Vec<f64>,
    pub iterations: usize,
    pub converged: bool,
}

impl Fit {
    /// The sandwich.
    pub fn covariance(&self) -> Matrix {
        self.influence.outer()
    }
}

/// The mean at the predictor `eta`, its derivative, and the variance function.
#[inline(always)]
pub fn mean_slope_variance(family: Family, eta: f64) -> [f64; 3] {
    match family {
        Family::Logit => {
            let (p, q) = logistic(eta);
            [p, p * q, p * q]
        }
        Family::Probit => {
            let eta = eta.clamp(-30.0, 30.0);
            [normal_cdf(eta), normal_density(eta), normal_cdf(eta) * normal_cdf(-eta)]
        }
        Family::Poisson => [exp(eta); 3],
        Family::Gaussian => [eta, 1.0, 1.0],
        Family::Ordinal { .. } | Family::Multinomial { .. } => {
            unreachable!("categories have no mean")
        }
    }
}

impl Model<'_> {
    /// Refuses with "no_rows", "aliased" (the column), "separation", "no_variation", "diverged",
    /// "correlation_not_positive" or "lone_subject" (the subject).
    pub fn fit(&self, options: &Options, workers: &Workers) -> Result<Fit> {
        let (equations, start) = self.prepare(options, workers)?;
        let solution = solve(&equations, start, workers)?;
        let information = solution.sums.information();
        let own_root = information.cholesky().ok_or(Failure::because("diverged"))?.inverse_root();
        let corrected = options.small_sample.then_some(&information);
        let scores = equations.subject_scores(&solution.at, &solution.alpha, corrected, workers)?;
        let transform = &equations.design.basis.transform;
        let informed = |class: usize| match self.correlation {
            Correlation::Ar1 => solution.sums.moments.weights.iter().any(|&weight| weight > 0.0),
            _ => solution.sums.moments.weights[class] > 0.0,
        };
        let correlations = solution.alpha.iter().enumerate();
        Ok(Fit {
            coefficients: transform.apply(&solution.at),
            influence: transform.times(&own_root.outer()).times(&scores),
            root: transform.times(&own_root),
            scale: solution.sums.pearson / equations.design.weights.iter().sum::<f64>(),
            correlations: correlations
                .map(|(k, &alpha)| if informed(k) { alpha } else { f64::NAN })
                .collect(),
            iterations: solution.iterations,
            converged: solution.converged,
        })
    }

    /// The equations on the rows in use, and working coefficients to start from.
    fn prepare(&self, options: &Options, workers: &Workers) -> Result<(Equations, Vec<f64>)> {
        let used =
            |&row: &usize| !self.values[row].is_nan() && self.weights.is_none_or(|w| w[row] > 0.0);
        let rows: Vec<usize> = (0..self.values.len()).filter(used).collect();
        if rows.is_empty() {
            return Err(Failure::because("no_rows"));
        }
        let columns = self.x.columns();
        let plain = Regression::new(self.family, &columns, &rows, self.values);
        let plain = Regression { weights: self.weights, offset: self.offset, ..plain };
        let design = Design::new(&plain, false, workers)?;
        if let Some(column) = design.basis.first_aliased() {
            return Err(Failure::at("aliased", column));
        }
        let start = match options.start {
            Some(start) => design.basis.coordinates.apply(start),
            None => independent_start(&plain, &design, workers)?,
        };
        let equations = Equations {
            family: self.family,
            correlation: self.correlation,
            subjects: Subjects::from_sizes(
                self.subjects.iter().map(|own| own.filter(used).count()),
            ),
            visits: rows.iter().map(|&row| self.visits[row]).collect(),
            visit_count: self.visits.iter().max().map_or(0, |last| last + 1),
            root_weights: design.weights.iter().map(|weight| weight.sqrt()).collect(),
            design,
        };
        Ok((equations, start))
    }
}

fn independent_start(plain: &Regression, design: &Design, workers: &Workers) -> Result<Vec<f64>> {
    let rough = regression::Options { tolerance: design.rows() as f64, ..Default::default() };
    let fit = plain.fit_working(design, &rough, workers)?;
    let squares: f64 = design.values.iter().zip(&design.weights).map(|(y, w)| w * y * y).sum();
    match fit.ending {
        _ if fit.residual_sum <= 1e-26 * squares => Err(Failure::because("no_variation")),
        Ending::Separated => Err(Failure::because("separation")),
        _ => Ok(fit.coefficients),
    }
}

struct Solution {
    at: Vec<f64>,
    alpha: Vec<f64>,
    sums: Sums,
    iterations: usize,
    converged: bool,
}

/// Fisher scoring. One pass gives both the coefficients' step and the next correlations. On the
/// way, correlations that make no valid matrix are shrunk; at the end they must make one.
fn solve(equations: &Equations, mut at: Vec<f64>, workers: &Workers) -> Result<Solution> {
    let (correlation, weights) = (equations.correlation, &equations.design.weights);
    let total_weight: f64 = weights.iter().sum();
    let mut alpha = correlation.estimate(&correlation.empty_moments(equations.visit_count), 1.0);
    let mut iterations = 0;
    loop {
        iterations += 1;
        let wanted = alpha.clone();
        let sums = loop {
            match equations.sums(&at, &alpha, workers)? {
                Some(sums) => break sums,
                None => alpha.iter_mut().for_each(|alpha| *alpha *= 0.9),
            }
        };
        let next = correlation.estimate(&sums.moments, sums.pearson / total_weight);
        let finite = sums.pearson.is_finite() && next.iter().all(|alpha| alpha.is_finite());
        let factor = sums.information().cholesky().filter(|_| finite);
        let shrunk = wanted != alpha;
        let failure =
            Failure::because(if shrunk { "correlation_not_positive" } else { "diverged" });
        let step = factor.ok_or(failure.clone())?.solve(&sums.score());
        let distance = (dot(&step, &sums.score()) * weights.len() as f64 / sums.pearson).sqrt();
        let settled = next.iter().zip(&wanted).all(|(new, old)| (new - old).abs() < TOLERANCE);
        let converged = settled && (distance < TOLERANCE || is_rounding(&step, &at));
        if converged || iterations == MAX_ITERATIONS {
            return if shrunk {
                Err(failure)
            } else {
                Ok(Solution { at, alpha, sums, iterations, converged })
            };
        }
        add_scaled(&mut at, 1.0, &step);
        alpha = next;
    }
}

fn is_rounding(step: &[f64], at: &[f64]) -> bool {
    dot(step, step) <= 1e-28 * dot(at, at)
}
