//! Marginal models: Gaussian responses on a schedule, with a covariance over cells, where a cell
//! is one response at one visit. With one response and a free covariance this is the MMRM.
//!
//! `patterns` reduces the subjects to a few numbers per missingness pattern, `likelihood` gives
//! derivatives in the covariance's entries, `structure` maps parameters to those entries, and
//! `inference` turns the optimum into standard errors.

mod inference;
mod likelihood;
mod patterns;
mod start;
mod structure;
#[cfg(test)]
mod tests;
mod triangle;

pub use inference::Fit;
pub use patterns::Cell;
pub use structure::{Structure, Within};

use crate::subjects::Subjects;
use likelihood::{Likelihood, Profile};
use numeric::newton::{Evaluation, Optimum, Settings, Status, maximise};
use numeric::{Columns, Failure, Matrix, Result, Workers};
use patterns::Design;
use structure::{Covariance, Parametrisation};

/// Newton's method takes about ten evaluations; only an unbounded likelihood takes this many.
const MAX_EVALUATIONS: usize = 100;
/// The least share of its response's variance that a cell keeps, given the earlier cells.
const LEAST_VARIANCE_SHARE: f64 = 1e-10;
/// A search that fails with a share below this one was heading for a singular covariance.
const COLLAPSED_VARIANCE_SHARE: f64 = 1e-6;

/// A response on all rows; a missing value is NaN.
#[derive(Clone, Copy)]
pub struct Response<'a> {
    pub values: &'a [f64],
    pub x: Columns<'a>,
    pub offset: Option<&'a [f64]>,
}

#[derive(Clone)]
pub struct Model<'a> {
    pub subjects: Subjects,
    /// Each row's place in the schedule. A subject has at most one row per visit.
    pub visit: Vec<usize>,
    /// The outcome comes first.
    pub responses: Vec<Response<'a>>,
    pub structure: Structure,
    pub reml: bool,
}

/// What an evaluation leaves for inference.
struct Point {
    covariance: Covariance,
    profile: Profile,
    /// The covariance's entries by the parameters.
    jacobian: Matrix,
    /// Minus the Hessian, without the part that vanishes at the optimum.
    information: Matrix,
}

/// A fitted model whose design can be fitted again to other outcomes.
pub struct Refitter<'a> {
    model: Model<'a>,
    design: Design,
    parametrisation: Parametrisation,
    /// The residual variance of each cell's response, by least squares.
    scales: Vec<f64>,
    start: Vec<f64>,
}

impl<'a> Refitter<'a> {
    /// Fits `model`, and keeps its optimum as the start of later fits.
    pub fn new(model: &Model<'a>, workers: &Workers) -> Result<Self> {
        Ok(Self::with_fit(model, workers)?.0)
    }

    /// As `new`, with the fit of the model's own values.
    pub fn with_fit(model: &Model<'a>, workers: &Workers) -> Result<(Self, Fit)> {
        let design = Design::new(model, workers)?;
        let likelihood = Likelihood::new(&design, &model.responses, model.reml, workers)?;
        let (guess, scales) = start::guess(&likelihood, model.structure, workers)?;
        let parametrisation = Parametrisation::around(&guess, model.structure, &design.cells);
        let start = parametrisation.start();
        let mut refitter = Self { model: model.clone(), design, parametrisation, scales, start };
        let optimum = refitter.search(&model.responses, workers)?;
        refitter.start.clone_from(&optimum.at);
        let fit = Fit::new(&refitter.design, optimum);
        Ok((refitter, fit))
    }

    /// The fit to other `values` of the outcome, missing on the same rows.
    pub fn fit(&self, values: &[f64], workers: &Workers) -> Result<Fit> {
        let mut responses: Vec<Response> = self.model.responses.clone();
        responses[0].values = values;
        Ok(Fit::new(&self.design, self.search(&responses, workers)?))
    }

    pub fn cells(&self) -> &[Cell] {
        &self.design.cells
    }

    /// The number of subjects seen in each pair of cells.
    pub fn pair_counts(&self) -> Matrix {
        self.design.pair_counts()
    }

    fn search(&self, responses: &[Response], workers: &Workers) -> Result<Optimum<Point>> {
        let likelihood = Likelihood::new(&self.design, responses, self.model.reml, workers)?;
        let settings = Settings { max_evaluations: MAX_EVALUATIONS, ..Settings::default() };
        let optimum =
            maximise(self.start.clone(), settings, |at| self.evaluate(&likelihood, at, workers))?;
        if optimum.status != Status::Converged {
            let (cell, share) = self.weakest_cell(&optimum.evaluation.extra.covariance.whole);
            if share < COLLAPSED_VARIANCE_SHARE || self.is_short_of_subjects() {
                return Err(self.design.cells[cell].failure("singular_covariance"));
            }
        }
        Ok(optimum)
    }

    /// Whether a free covariance can fit the subjects seen in every cell exactly, which leaves the
    /// likelihood unbounded.
    fn is_short_of_subjects(&self) -> bool {
        let cells = self.design.cells.len();
        let complete = self.design.patterns.iter().find(|pattern| pattern.cells.len() == cells);
        self.model.structure == Structure::Unstructured
            && complete.is_some_and(|all| all.subjects.len() < cells + all.pseudo_subjects())
    }

    fn evaluate(
        &self,
        likelihood: &Likelihood,
        at: &[f64],
        workers: &Workers,
    ) -> Result<Option<Evaluation<Point>>> {
        let covariance = self.parametrisation.covariance(at);
        if self.weakest_cell(&covariance.whole).1 < LEAST_VARIANCE_SHARE {
            return Ok(None);
        }
        let Some(entries) = likelihood.evaluate(&covariance.whole, workers)? else {
            return Ok(None);
        };
        let jacobian = covariance.jacobian();
        let gradient = jacobian.transpose().apply(&entries.gradient);
        let through_entries = jacobian.cross(&entries.hessian.times(&jacobian));
        workers.check()?;
        let hessian = |stationary: bool| {
            let mut hessian = covariance.curvature(&entries.gradient, stationary);
            hessian.add_scaled(1.0, &through_entries);
            hessian
        };
        let (hessian, information) = (hessian(false), hessian(true).scaled(-1.0));
        let extra = Point { covariance, profile: entries.extra, jacobian, information };
        Ok(Some(Evaluation { value: entries.value, gradient, hessian, extra }))
    }

    /// The cell with the least variance given the earlier ones, as a share of its response's.
    fn weakest_cell(&self, covariance: &Matrix) -> (usize, f64) {
        let Some(factor) = covariance.cholesky() else { return (0, 0.0) };
        let share = |cell: usize| (cell, factor.lower[(cell, cell)].powi(2) / self.scales[cell]);
        (0..covariance.rows).map(share).min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((0, 0.0))
    }
}

impl Cell {
    /// A failure whose index is `visit * MAX_CELLS + response`.
    fn failure(self, code: &'static str) -> Failure {
        Failure::at(code, self.visit * patterns::MAX_CELLS + self.response)
    }
}
