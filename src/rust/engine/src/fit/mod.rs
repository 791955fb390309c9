//! Mixed and joint models by maximum likelihood: `mixed_fit` is the case of one response.
//!
//! A fit standardises each response (`standard`), places the parameters (`layout`, `covariance`),
//! puts subjects side by side (`batch`), and maximises (`start`, `search`, `nodes`) a likelihood that is in
//! closed form (`gaussian`) or needs `quadrature`. `information` and `report` describe the result.

mod batch;
mod centring;
mod covariance;
mod gaussian;
mod information;
mod layout;
mod model;
mod nodes;
mod predictive;
mod quadrature;
mod refit;
mod report;
mod score;
mod search;
mod standard;
mod start;
#[cfg(test)]
mod tests;

pub use model::{Link, Model, Response};
pub use predictive::{Drawn, draw_outcomes};
pub use refit::Refitter;
pub use report::{Kind, Label};
pub use score::efficient_scores;

use batch::{Batching, MAX_RESPONSES};
use information::{Information, has_diverged, is_singular};
use layout::Layout;
use numeric::lanes::add_scaled;
use numeric::newton::Status;
use numeric::{Failure, Matrix, Result, Workers};
use quadrature::Quadrature;
use report::{Report, effect_root, ln_jacobian};
use search::Solution;
use standard::Standard;

#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Only where every response is Gaussian.
    pub reml: bool,
    /// Quadrature nodes per dimension; by default, as many as the data need.
    pub nodes: Option<usize>,
    /// Whether to fill `Fit::effects`.
    pub effects: bool,
    /// Whether to fill `Fit::influence`.
    pub influence: bool,
    /// Whether to recentre the outcome's coefficients without a test; see `centring`.
    pub recentre: bool,
    /// Where to start: from a fit of the same model to like data.
    pub start: Option<&'a Internal>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            reml: false,
            nodes: None,
            effects: true,
            influence: false,
            recentre: false,
            start: None,
        }
    }
}

/// The estimates on the engine's own scale.
#[derive(Clone)]
pub struct Internal {
    pub at: Vec<f64>,
    pub covariance: Matrix,
    /// Quadrature nodes in each dimension.
    pub nodes: Vec<usize>,
}

/// The generalised least-squares view of a Gaussian model's coefficients, on the user's scale.
pub struct Gls {
    /// (X'V^-1 X)^-1
    pub covariance: Matrix,
    /// Its derivatives in the variance parameters, for one response or under REML; else empty.
    pub slopes: Vec<Matrix>,
    /// The covariance of those variance parameters.
    pub variance_covariance: Matrix,
}

pub struct Fit {
    /// The outcome's coefficients come first.
    pub labels: Vec<Label>,
    pub estimates: Vec<f64>,
    /// From the observed information of all parameters.
    pub covariance: Matrix,
    pub gls: Option<Gls>,
    pub loglik: f64,
    pub status: Status,
    pub evaluations: usize,
    /// False if the nodes were chosen here and their limit came before the likelihood settled.
    pub settled: bool,
    /// A variance is zero or a correlation is one.
    pub singular: bool,
    /// False if the likelihood is flat in some direction, away from any boundary.
    pub identified: bool,
    /// The discrete responses that are separated.
    pub diverged: Vec<usize>,
    /// Each subject's posterior mode of all own effects, a row each.
    pub effects: Matrix,
    /// Each subject's pull on the estimates, a row each; the cross-product is the sandwich.
    pub influence: Option<Matrix>,
    /// What was added to the outcome's coefficients to keep their meaning; see `centring`.
    pub recentred: Option<Vec<f64>>,
    pub internal: Internal,
}

fn standardise<'a>(model: &'a Model<'a>, workers: &Workers) -> Result<Vec<Standard<'a>>> {
    if model.responses.len() > MAX_RESPONSES {
        return Err(Failure::because("too_many_responses"));
    }
    model
        .responses
        .iter()
        .enumerate()
        .map(|(r, response)| Standard::new(response, r, workers))
        .collect()
}

pub fn fit(model: &Model, options: &Options, workers: &Workers) -> Result<Fit> {
    let responses = standardise(model, workers)?;
    let layout = Layout::new(responses.iter().collect());
    fit_batches(&Batching::new(&layout, model.subjects, 1, &[]), options, workers)
}

fn fit_batches(batching: &Batching, options: &Options, workers: &Workers) -> Result<Fit> {
    let Batching { layout, subjects, .. } = *batching;
    nodes::dimensions(batching, options.nodes)?;
    let start = match options.start {
        Some(earlier) => earlier.at.clone(),
        None => start::start(layout, subjects, workers)?,
    };
    let mut solution = search::solve(batching, start, options, workers)?;
    for start in start::further_starts(layout, &solution) {
        let other = search::solve(batching, start, options, workers)?;
        // A tie goes to a search that converged.
        let rank = |found: &Solution| {
            found.value + if found.status == Status::Converged { 1e-3 } else { 0.0 }
        };
        if rank(&other) > rank(&solution) + 1e-6 {
            solution = other;
        }
    }
    let mut fit = describe(layout, &solution, options.reml);
    if options.influence {
        fit.influence = Some(influence(batching, &solution, &fit.internal.covariance, workers)?);
    }
    let covariance = &fit.internal.covariance;
    if let Some(parts) = solution
        .scores
        .and_then(|scores| centring::bend(layout, subjects, &scores, covariance, options.recentre))
    {
        fit.recentre(&parts);
    }
    Ok(fit)
}

impl Fit {
    /// Adds the subjects' `parts` of a bend, which is uncorrelated with efficient estimates.
    fn recentre(&mut self, parts: &Matrix) {
        let bend = parts.column_sums();
        let centred = Matrix::from_fn(parts.rows, parts.cols, |i, j| {
            parts[(i, j)] - bend[j] / parts.rows as f64
        });
        let variance = centred.cross(&centred);
        add_scaled(&mut self.estimates, 1.0, &bend);
        (0..parts.cols)
            .for_each(|j| add_scaled(self.covariance.column_mut(j), 1.0, variance.column(j)));
        if let Some(influence) = &mut self.influence {
            add_scaled(&mut influence.values, 1.0, &centred.values);
        }
        self.recentred = Some(bend);
    }
}

fn describe(layout: &Layout, solution: &Solution, reml: bool) -> Fit {
    let (report, Information { covariance, is_flat }) =
        (Report::new(layout, &solution.at), Information::new(solution));
    let jacobian = report.jacobian();
    let singular = is_singular(layout, &solution.at);
    let diverged: Vec<usize> =
        (0..layout.responses.len()).filter(|&r| has_diverged(layout, r, &covariance)).collect();
    let gls = solution.profile.as_ref().map(|profile| {
        let (means, variances): (Vec<usize>, Vec<usize>) =
            (0..layout.size()).partition(|&k| k < layout.means);
        let units = jacobian.select(&means, &means);
        Gls {
            covariance: units.sandwich(&profile.covariance),
            slopes: profile.covariance_slopes.iter().map(|slope| units.sandwich(slope)).collect(),
            variance_covariance: covariance.select(&variances, &variances),
        }
    });
    Fit {
        labels: report.labels,
        estimates: report.estimates,
        covariance: jacobian.sandwich(&covariance),
        loglik: solution.value + ln_jacobian(layout, reml && gls.is_some()),
        status: solution.status,
        evaluations: solution.evaluations,
        settled: solution.settled,
        identified: !is_flat || singular || !diverged.is_empty(),
        effects: solution
            .latents
            .times(&effect_root(layout, &solution.at[layout.means..]).transpose()),
        influence: None,
        recentred: None,
        internal: Internal { at: solution.at.clone(), covariance, nodes: solution.nodes.clone() },
        gls,
        singular,
        diverged,
    }
}

/// Scores times the inverse information. A lone Gaussian response keeps its coefficients apart
/// from its variance parameters, as its model-based standard errors do.
fn influence(
    batching: &Batching,
    solution: &Solution,
    covariance: &Matrix,
    workers: &Workers,
) -> Result<Matrix> {
    let (layout, mut bread) = (batching.layout, covariance.clone());
    if let Some(profile) = solution.profile.as_ref().filter(|_| layout.responses.len() == 1) {
        bread = Matrix::from_fn(bread.rows, bread.cols, |i, j| {
            match (i < layout.means, j < layout.means) {
                (true, true) => profile.covariance[(i, j)],
                (false, false) => covariance[(i, j)],
                _ => 0.0,
            }
        });
    }
    let subjects = batching.subjects;
    let scores = Quadrature::new(batching, workers)?.scores(
        &solution.at,
        &solution.nodes,
        subjects,
        workers,
    )?;
    Ok(scores.scores.times(&Report::new(layout, &solution.at).jacobian().times(&bread).transpose()))
}
