//! The search for the maximum, in closed form or by quadrature.

use super::Options;
use super::batch::Batching;
use super::centring::can_bend;
use super::gaussian::{Gaussian, Profile};
use super::layout::Layout;
use super::nodes::{ROUGH, Search};
use super::quadrature::Scores;
use crate::subjects::Subjects;
use numeric::chart::Chart;
use numeric::newton::{Evaluation, Settings, Status, maximise, resume};
use numeric::{Matrix, Result, Workers};

/// Early steps, which need only a direction, use about this many subjects.
const ROUGH_SUBJECTS: usize = 1000;

/// A closed-form search that needs more steps is creeping along a ridge, and a `Chart` pays.
const PLAIN_STEPS: usize = 12;

/// The maximum, on the engine's own scale.
pub struct Solution {
    pub at: Vec<f64>,
    pub value: f64,
    /// Of all parameters, or of the variance parameters if the coefficients were profiled out.
    pub hessian: Matrix,
    pub profile: Option<Profile>,
    pub status: Status,
    pub evaluations: usize,
    /// For each quadrature dimension.
    pub nodes: Vec<usize>,
    /// Whether more nodes were tried, and changed too little to matter.
    pub settled: bool,
    /// Each subject's posterior mode of the latent variables, a row each.
    pub latents: Matrix,
    /// Where the outcome's coefficients can bend.
    pub scores: Option<Scores>,
}

pub fn solve(
    batching: &Batching,
    start: Vec<f64>,
    options: &Options,
    workers: &Workers,
) -> Result<Solution> {
    match batching.layout.is_gaussian() {
        true => {
            let gaussian = Gaussian::new(batching, true, workers)?;
            climb_gaussian(&gaussian, batching, &start, Settings::default(), options, workers)
        }
        false => solve_by_quadrature(batching, start, options, workers),
    }
}

pub fn climb_gaussian(
    gaussian: &Gaussian,
    batching: &Batching,
    start: &[f64],
    settings: Settings,
    options: &Options,
    workers: &Workers,
) -> Result<Solution> {
    let start = start[batching.layout.means..].to_vec();
    let profile = |at: &[f64]| gaussian.profile(at, options.reml, workers);
    let mut optimum =
        maximise(start, Settings { max_evaluations: PLAIN_STEPS, ..settings }, profile)?;
    if optimum.status == Status::IterationLimit {
        let chart = |at: &[f64]| Some(Chart::new(0, &batching.layout.covariance.effect_jets(at)));
        optimum = resume(optimum, settings, &chart, profile)?;
    }
    let Evaluation { value, hessian, extra: profile, .. } = optimum.evaluation;
    let subjects = batching.subjects.count();
    Ok(Solution {
        at: [&profile.coefficients[..], &optimum.at].concat(),
        latents: match options.effects {
            true => gaussian.latent_means(&optimum.at, &profile.coefficients, subjects),
            false => Matrix::zeros(0, batching.layout.covariance.latent.len()),
        },
        profile: Some(profile),
        scores: None,
        status: optimum.status,
        evaluations: optimum.evaluations,
        nodes: Vec::new(),
        settled: true,
        value,
        hessian,
    })
}

/// Near the maximum: from a subset of the subjects if there are many, and with three nodes.
pub fn rough_estimates(
    layout: &Layout,
    subjects: &Subjects,
    start: Vec<f64>,
    workers: &Workers,
) -> Result<Vec<f64>> {
    let batching = Batching::new(layout, subjects, rough_stride(subjects), &[]);
    if layout.is_gaussian() {
        let options = Options { effects: false, ..Options::default() };
        let found = Gaussian::new(&batching, true, workers).and_then(|gaussian| {
            climb_gaussian(&gaussian, &batching, &start, ROUGH, &options, workers)
        });
        return Ok(found.map_or(start, |found| found.at));
    }
    Search::new(&batching, workers)?.approach(start)
}

fn rough_stride(subjects: &Subjects) -> usize {
    // A subset would lose the balance between subjects that count differently.
    if subjects.tallies.is_empty() { (subjects.count() / ROUGH_SUBJECTS).max(1) } else { 1 }
}

fn solve_by_quadrature(
    batching: &Batching,
    mut start: Vec<f64>,
    options: &Options,
    workers: &Workers,
) -> Result<Solution> {
    let mut search = Search::new(batching, workers)?;
    match options.start {
        Some(earlier) => search.nodes.clone_from(&earlier.nodes),
        None if rough_stride(batching.subjects) > 1 => {
            start = rough_estimates(batching.layout, batching.subjects, start, workers)?
        }
        None => start = search.approach(start)?,
    }
    let (optimum, settled) = match options.nodes {
        Some(count) => (search.with_nodes(start, count)?, true),
        None => search.with_enough_nodes(start)?,
    };
    let (at, rise) = optimum.extrapolated();
    let scores = can_bend(batching.layout)
        .then(|| search.quadrature.scores(&at, &search.nodes, batching.subjects, workers));
    Ok(Solution {
        scores: scores.transpose()?,
        latents: search.quadrature.latent_modes(batching.subjects.count()),
        at,
        value: optimum.evaluation.value + rise,
        hessian: optimum.evaluation.hessian,
        profile: None,
        status: optimum.status,
        evaluations: search.evaluations,
        nodes: search.nodes,
        settled,
    })
}
