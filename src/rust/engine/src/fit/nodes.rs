//! Climbing a likelihood that needs quadrature, and adding nodes until they suffice.

use super::batch::Batching;
use super::layout::Layout;
use super::quadrature::{Order, Quadrature};
use numeric::chart::Chart;
use numeric::lanes::Lanes;
use numeric::newton::{Evaluation, Optimum, Settings, Status, resume};
use numeric::secant::Secant;
use numeric::{Failure, Result, Workers};

const MAX_DIMENSIONS: usize = 6;
/// For one subject, over all dimensions.
const MAX_NODES: usize = 200_000;
const LADDER: [usize; 12] = [3, 5, 7, 9, 13, 19, 27, 39, 57, 83, 121, 175];
/// More nodes may change the log-likelihood by this much for each 1,000 subjects. What is promised
/// is 0.01; the rest is kept for the error of the finer rule.
const SETTLED: f64 = 0.004;
/// The nodes are checked again if a parameter has since moved by more than this.
const MOVED: f64 = 0.1;
/// A search gives up after this many nodes times completions, over all its passes, for each root
/// of the number of subjects: more subjects need more nodes. Only a fit whose variances run off,
/// and so ask for ever more nodes, gets that far.
const BUDGET: f64 = 1e5;

pub const ROUGH: Settings = Settings { tolerance: 3.0, max_evaluations: 25, noise: 5.0 };
const NEAR: Settings = Settings { tolerance: 10.0, ..ROUGH };
/// The derivatives hold the nodes fixed and the values do not, so they differ by the rule's error.
/// One more Newton step follows, which about squares the distance left.
const FINE: Settings = Settings { tolerance: 2e-6, max_evaluations: 200, noise: 0.1 };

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

/// An optimum with each subject's part of the log-likelihood.
type Found = Optimum<Vec<Lanes>>;

pub struct Search<'a> {
    pub quadrature: Quadrature<'a>,
    pub nodes: Vec<usize>,
    pub evaluations: usize,
    /// The nodes that all further passes together may take.
    budget: f64,
    workers: &'a Workers,
}

impl<'a> Search<'a> {
    /// The first counts to try: fewer where there are many dimensions, or only Gaussians load on one.
    pub fn new(batching: &Batching<'a>, workers: &'a Workers) -> Result<Self> {
        let (size, discrete) =
            (dimensions(batching, None)?, batching.layout.covariance.discrete_latents());
        let first = match size {
            ..=2 => 7,
            3..=4 => 5,
            _ => 3,
        };
        let nodes = (0..size).map(|d| if d < discrete { first } else { 3 }).collect();
        let quadrature = Quadrature::new(batching, workers)?;
        let budget = BUDGET * (quadrature.subjects() as f64).sqrt() / batching.completions();
        Ok(Self { quadrature, nodes, evaluations: 0, budget, workers })
    }

    /// With a `secant` given, the pass finds only the gradient, and takes its Hessian from that.
    fn evaluate(
        &mut self,
        at: &[f64],
        secant: Option<&mut Secant>,
    ) -> Result<Option<Evaluation<Vec<Lanes>>>> {
        self.evaluations += 1;
        self.budget -= grid_size(&self.nodes);
        let order = if secant.is_some() { Order::Gradient } else { Order::Hessian };
        let mut evaluation = self.quadrature.evaluate(at, &self.nodes, order, self.workers)?;
        if let (Some(found), Some(secant)) = (&mut evaluation, secant) {
            secant.advance(at, &found.gradient);
            found.hessian = secant.hessian.clone();
        }
        Ok(evaluation)
    }

    fn climb(
        &mut self,
        start: Vec<f64>,
        settings: Settings,
        mut secant: Option<&mut Secant>,
    ) -> Result<Found> {
        let evaluation = self.evaluate(&start, secant.as_deref_mut())?;
        self.resume(Optimum::starting(start, evaluation)?, settings, secant)
    }

    /// With one quadrature dimension, a pass is too cheap for a chart to pay.
    fn resume(
        &mut self,
        from: Found,
        settings: Settings,
        mut secant: Option<&mut Secant>,
    ) -> Result<Found> {
        let settings = Settings { noise: settings.noise * self.thousands(), ..settings };
        let (Layout { means, covariance, .. }, pays) =
            (self.quadrature.layout, self.nodes.len() > 1);
        let chart =
            |at: &[f64]| pays.then(|| Chart::new(*means, &covariance.effect_jets(&at[*means..])));
        resume(Found { evaluations: 1, ..from }, settings, &chart, |at| {
            if self.budget > 0.0 { self.evaluate(at, secant.as_deref_mut()) } else { Ok(None) }
        })
    }

    fn thousands(&self) -> f64 {
        (self.quadrature.subjects() as f64 / 1000.0).max(1.0)
    }

    /// The first steps, with three nodes.
    pub fn approach(&mut self, start: Vec<f64>) -> Result<Vec<f64>> {
        let three = vec![3; self.nodes.len()];
        let nodes = std::mem::replace(&mut self.nodes, three);
        let rough = self.climb(start, ROUGH, None)?;
        self.nodes = nodes;
        Ok(rough.extrapolated().0)
    }

    /// From near the maximum to the maximum; a few cheap steps without new Hessians come first.
    /// `near` is `stale` if the nodes have changed since it was found.
    fn polish(&mut self, near: Found, stale: bool) -> Result<Found> {
        let Evaluation { gradient, hessian, .. } = &near.evaluation;
        let (at, gradient, hessian) = (near.at.clone(), gradient.clone(), hessian.clone());
        let secant = &mut Secant { at, gradient, hessian };
        let cheap = Settings { max_evaluations: 4, tolerance: 1e-3, ..FINE };
        let nearer = match stale {
            true => self.climb(near.at, cheap, Some(secant))?,
            false => self.resume(near, cheap, Some(secant))?,
        };
        self.climb(nearer.extrapolated().0, FINE, None)
    }

    /// The maximum with `count` nodes in every dimension.
    pub fn with_nodes(&mut self, start: Vec<f64>, count: usize) -> Result<Found> {
        self.nodes.fill(count);
        self.budget = f64::INFINITY;
        let near = self.climb(start, NEAR, None)?;
        self.polish(near, false)
    }

    /// Alternates between adding nodes and climbing, until the nodes suffice at the maximum.
    pub fn with_enough_nodes(&mut self, start: Vec<f64>) -> Result<(Found, bool)> {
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
        (grid_size(&nodes) <= self.budget.min(MAX_NODES as f64)).then_some(nodes)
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
                // A pass without derivatives costs about a fifth.
                self.budget -= 0.2 * grid_size(&finer);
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

fn grid_size(nodes: &[usize]) -> f64 {
    nodes.iter().product::<usize>() as f64
}

/// The change in the total, or what it would be had the subjects' changes not cancelled by luck.
fn change(before: &[Lanes], after: &[Lanes]) -> f64 {
    let changes = || before.iter().zip(after).map(|(&before, &after)| after - before);
    let squares: f64 = changes().map(|change| (change * change).sum()).sum();
    changes().map(Lanes::sum).sum::<f64>().abs().max(squares.sqrt())
}
