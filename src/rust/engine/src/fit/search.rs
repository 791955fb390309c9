//! The search for the maximum, and for enough quadrature nodes.

use super::Options;
use super::batch::Batching;
use super::centring::can_bend;
use super::gaussian::{Gaussian, Profile};
use super::layout::Layout;
use super::quadrature::{Order, Quadrature, Scores};
use crate::subjects::Subjects;
use numeric::chart::Chart;
use numeric::lanes::Lanes;
use numeric::newton::{Evaluation, Optimum, Settings, Status, maximise, resume};
use numeric::{Failure, Matrix, Result, Workers};

pub const MAX_DIMENSIONS: usize = 6;
/// For one subject, over all dimensions.
pub const MAX_NODES: usize = 200_000;
const LADDER: [usize; 12] = [3, 5, 7, 9, 13, 19, 27, 39, 57, 83, 121, 175];
/// More nodes may change the log-likelihood by this much for each 1,000 subjects. What is promised
/// is 0.01; the rest is kept for the error of the finer rule.
const SETTLED: f64 = 0.004;
/// The nodes are checked again if a parameter has since moved by more than this.
const MOVED: f64 = 0.1;
/// Early steps, which need only a direction, use about this many subjects.
const ROUGH_SUBJECTS: usize = 1000;

const ROUGH: Settings = Settings { tolerance: 3.0, max_evaluations: 25, noise: 5.0 };
const NEAR: Settings = Settings { tolerance: 10.0, ..ROUGH };
/// The derivatives hold the nodes fixed and the values do not, so they differ by the rule's error.
/// One more Newton step follows, which about squares the distance left.
const FINE: Settings = Settings { tolerance: 2e-6, max_evaluations: 200, noise: 0.1 };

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
        true => solve_gaussian(batching, &start, Settings::default(), options, workers),
        false => solve_by_quadrature(batching, start, options, workers),
    }
}

fn solve_gaussian(
    batching: &Batching,
    start: &[f64],
    settings: Settings,
    options: &Options,
    workers: &Workers,
) -> Result<Solution> {
    let gaussian = Gaussian::new(batching, true, workers)?;
    let start = start[batching.layout.means..].to_vec();
    let optimum = maximise(start, settings, |at| gaussian.profile(at, options.reml, workers))?;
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
        return Ok(solve_gaussian(&batching, &start, ROUGH, &options, workers)
            .map_or(start, |found| found.at));
    }
    Search::new(&batching, workers)?.approach(start)
}

fn rough_stride(subjects: &Subjects) -> usize {
    // A subset would lose the balance between subjects that count differently.
    if subjects.tallies.is_empty() { (subjects.count() / ROUGH_SUBJECTS).max(1) } else { 1 }
}

/// The number of quadrature dimensions, if it is within the limits.
pub fn dimensions(batching: &Batching, nodes: Option<usize>) -> Result<usize> {
    let covariance = &batching.layout.covariance;
    let dimensions = if batching.has_unknowns() {
        covariance.latent.len()
    } else {
        covariance.discrete_latents()
    };
    if dimensions > MAX_DIMENSIONS {
        return Err(Failure::at("too_many_dimensions", dimensions - 1));
    }
    if nodes.is_some_and(|nodes| (nodes as f64).powi(dimensions as i32) > MAX_NODES as f64) {
        return Err(Failure::at("too_many_nodes", dimensions - 1));
    }
    Ok(dimensions)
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
        Some(nodes) => {
            search.nodes.fill(nodes);
            let near = search.climb(start, NEAR, None)?;
            (search.polish(near, false)?, true)
        }
        None => search.polish_and_settle(start)?,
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

/// An optimum with each subject's part of the log-likelihood.
type Found = Optimum<Vec<Lanes>>;

struct Search<'a> {
    quadrature: Quadrature<'a>,
    nodes: Vec<usize>,
    evaluations: usize,
    workers: &'a Workers,
}

impl<'a> Search<'a> {
    /// The first counts to try: fewer where there are many dimensions, or only Gaussians load on one.
    fn new(batching: &Batching<'a>, workers: &'a Workers) -> Result<Self> {
        let (size, discrete) =
            (dimensions(batching, None)?, batching.layout.covariance.discrete_latents());
        let first = match size {
            ..=2 => 7,
            3..=4 => 5,
            _ => 3,
        };
        let nodes = (0..size).map(|d| if d < discrete { first } else { 3 }).collect();
        Ok(Self { quadrature: Quadrature::new(batching, workers)?, nodes, evaluations: 0, workers })
    }

    /// With a `hessian` given, the pass finds only the gradient.
    fn evaluate(
        &mut self,
        at: &[f64],
        hessian: Option<&Matrix>,
    ) -> Result<Option<Evaluation<Vec<Lanes>>>> {
        self.evaluations += 1;
        let order = if hessian.is_some() { Order::Gradient } else { Order::Hessian };
        let evaluation = self.quadrature.evaluate(at, &self.nodes, order, self.workers)?;
        Ok(evaluation.map(|found| Evaluation {
            hessian: hessian.cloned().unwrap_or(found.hessian),
            ..found
        }))
    }

    fn climb(
        &mut self,
        start: Vec<f64>,
        settings: Settings,
        hessian: Option<&Matrix>,
    ) -> Result<Found> {
        let evaluation = self.evaluate(&start, hessian)?;
        self.resume(Optimum::starting(start, evaluation)?, settings, hessian)
    }

    /// With one quadrature dimension, a pass is too cheap for a chart to pay.
    fn resume(
        &mut self,
        from: Found,
        settings: Settings,
        hessian: Option<&Matrix>,
    ) -> Result<Found> {
        let settings = Settings { noise: settings.noise * self.thousands(), ..settings };
        let (Layout { means, covariance, .. }, pays) =
            (self.quadrature.layout, self.nodes.len() > 1);
        let chart =
            |at: &[f64]| pays.then(|| Chart::new(*means, &covariance.effect_jets(&at[*means..])));
        resume(Found { evaluations: 1, ..from }, settings, &chart, |at| self.evaluate(at, hessian))
    }

    fn thousands(&self) -> f64 {
        (self.quadrature.subjects() as f64 / 1000.0).max(1.0)
    }

    /// The first steps, with three nodes.
    fn approach(&mut self, start: Vec<f64>) -> Result<Vec<f64>> {
        let three = vec![3; self.nodes.len()];
        let nodes = std::mem::replace(&mut self.nodes, three);
        let rough = self.climb(start, ROUGH, None)?;
        self.nodes = nodes;
        Ok(rough.extrapolated().0)
    }

    /// From near the maximum to the maximum; a few cheap steps on the old Hessian come first.
    /// `near` is `stale` if the nodes have changed since it was found.
    fn polish(&mut self, near: Found, stale: bool) -> Result<Found> {
        let hessian = near.evaluation.hessian.clone();
        let cheap = Settings { max_evaluations: 4, tolerance: 1e-3, ..FINE };
        let nearer = match stale {
            true => self.climb(near.at, cheap, Some(&hessian))?,
            false => self.resume(near, cheap, Some(&hessian))?,
        };
        self.climb(nearer.extrapolated().0, FINE, None)
    }

    /// Alternates between adding nodes and climbing, until the nodes suffice at the maximum.
    fn polish_and_settle(&mut self, start: Vec<f64>) -> Result<(Found, bool)> {
        // In many dimensions each further node is dear, so most of the way is gone before adding any.
        let near = if self.nodes.len() > 2 { Settings { tolerance: 5e-3, ..FINE } } else { NEAR };
        let mut found = self.climb(start, near, None)?;
        let mut nodes = self.nodes.clone();
        let mut settled = self.settle(&found)?;
        loop {
            let checked_at = found.at.clone();
            found = self.polish(found, self.nodes != nodes)?;
            nodes.clone_from(&self.nodes);
            if found.at.iter().zip(checked_at).any(|(now, before)| (now - before).abs() > MOVED) {
                settled = self.settle(&found)?;
            }
            // A stall can also mean that the derivatives are too coarse.
            if found.status == Status::Stalled
                && self.nodes == nodes
                && self.evaluations < FINE.max_evaluations
            {
                (0..nodes.len())
                    .for_each(|d| self.nodes = self.finer(d).unwrap_or(self.nodes.clone()));
            }
            if self.nodes == nodes {
                return Ok((found, settled));
            }
        }
    }

    /// The node counts with one dimension a rung higher, within the limits.
    fn finer(&self, dimension: usize) -> Option<Vec<usize>> {
        let mut nodes = self.nodes.clone();
        nodes[dimension] = LADDER.into_iter().find(|&rung| rung > nodes[dimension])?;
        (nodes.iter().product::<usize>() <= MAX_NODES).then_some(nodes)
    }

    /// Adds nodes, dimension by dimension, until the next rung changes too little. Says whether
    /// that happened within the limits.
    fn settle(&mut self, found: &Found) -> Result<bool> {
        let tolerance = SETTLED * self.thousands() / self.nodes.len() as f64;
        let (mut values, mut settled) = (found.evaluation.extra.clone(), true);
        for dimension in 0..self.nodes.len() {
            loop {
                let Some(finer) = self.finer(dimension) else {
                    settled = false;
                    break;
                };
                let evaluation =
                    self.quadrature.evaluate(&found.at, &finer, Order::Value, self.workers)?;
                let finer_values = evaluation.expect("the point is inside the domain").extra;
                if change(&values, &finer_values) < tolerance {
                    break;
                }
                (self.nodes, values) = (finer, finer_values);
            }
        }
        Ok(settled)
    }
}

/// The change in the total, or what it would be had the subjects' changes not cancelled by luck.
fn change(before: &[Lanes], after: &[Lanes]) -> f64 {
    let changes = || before.iter().zip(after).map(|(&before, &after)| after - before);
    let squares: f64 = changes().map(|change| (change * change).sum()).sum();
    changes().map(Lanes::sum).sum::<f64>().abs().max(squares.sqrt())
}
