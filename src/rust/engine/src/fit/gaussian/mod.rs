//! The likelihood of the Gaussian responses in closed form, from cross-products.
//!
//! If every response is Gaussian, this is the whole likelihood, with the coefficients profiled
//! out. Otherwise it supplies the determinants that the quadrature's integrand leaves out.

pub mod kernel;
pub mod patterns;
pub mod precision;
mod products;
mod slopes;

use super::batch::{Batch, Batching};
use super::covariance::{Covariance, outer_entry, share_a_column};
use kernel::{Point, Posterior, View};
use numeric::jet::{Jet, jacobian};
use numeric::lane_matrix::LaneMatrix;
use numeric::lanes::{Lanes, dot, vectorised};
use numeric::newton::Evaluation;
use numeric::special::LN_TWO_PI;
use numeric::{Matrix, Result, Workers, sum};
use patterns::lower_triangle;
use precision::Precision;
use products::{Products, Summary};
use slopes::{Directions, batch_derivatives, no_columns};

const CHUNK: usize = 32;

pub struct Gaussian<'a> {
    covariance: &'a Covariance,
    products: Products,
    pooled: Option<Vec<Summary>>,
    /// The `Covariance::entries` in the columns of L that are integrated here, and their places.
    entries: Vec<usize>,
    places: Vec<(usize, usize)>,
    latents: usize,
    pairs: Vec<(usize, usize)>,
}

/// The generalised least-squares fit at given variance parameters.
#[derive(Default)]
pub struct Profile {
    pub coefficients: Vec<f64>,
    /// (X'V^-1 X)^-1
    pub covariance: Matrix,
    /// The derivatives of `coefficients`, a column for each variance parameter.
    pub coefficient_slopes: Matrix,
    /// The derivatives of `covariance`; kept for one response, and under REML.
    pub covariance_slopes: Vec<Matrix>,
}

impl<'a> Gaussian<'a> {
    /// Without `with_means`, the latent variables of discrete responses are taken as given, and
    /// the likelihood lacks its quadratic form.
    pub fn new(batching: &Batching<'a>, with_means: bool, workers: &Workers) -> Result<Self> {
        Self::of(batching, Products::new(batching, with_means, workers)?, workers)
    }

    /// For a lone response that has other `values`, on the same rows. The result is for `profile`
    /// alone: it has lost the single subjects.
    pub fn with_outcome(
        &self,
        batching: &Batching<'a>,
        batches: &[Batch],
        values: &[f64],
        workers: &Workers,
    ) -> Result<Self> {
        Self::of(batching, self.products.with_outcome(batching, batches, values, workers)?, workers)
    }

    fn of(batching: &Batching<'a>, products: Products, workers: &Workers) -> Result<Self> {
        let covariance = &batching.layout.covariance;
        let first_latent = covariance.discrete_latents();
        let place = |(index, entry): (usize, &super::covariance::Entry)| {
            let g = covariance.gaussians.iter().position(|&r| r == entry.response)?;
            Some((
                index,
                (
                    products.plan.first_random[g] + entry.column,
                    entry.latent.checked_sub(first_latent)?,
                ),
            ))
        };
        let (entries, places): (Vec<_>, Vec<_>) =
            covariance.entries.iter().enumerate().filter_map(place).unzip();
        let lower = lower_triangle(products.plan.effects);
        let pairs = lower.filter(|&pair| share_a_column(&places, pair)).collect();
        let pooled = products::pooled(&products.summaries, workers)?;
        let latents = covariance.latent.len() - first_latent;
        Ok(Self { covariance, products, pooled, entries, places, latents, pairs })
    }

    fn point(&self, at: &[f64]) -> (Point<'_>, Directions) {
        let all = self.covariance.entry_jets(at);
        let entries: Vec<Jet> = self.entries.iter().map(|&index| all[index].clone()).collect();
        let mut factor = Matrix::zeros(self.products.plan.effects, self.latents);
        self.places.iter().zip(&entries).for_each(|(&place, entry)| factor[place] = entry.value);
        let product = |&pair| outer_entry(&self.places, &entries, pair, at.len());
        let (plan, errors) = (&self.products.plan, self.covariance.error_jets(at));
        let precision = |pattern| Precision::new(pattern, self.covariance, &errors);
        let precisions: Vec<Precision> = plan.patterns.iter().map(precision).collect();
        let mixing = precisions.iter().flat_map(|p| p.mixing(errors.len())).collect();
        let point = Point {
            plan,
            factor,
            precisions: precisions.iter().flat_map(Precision::values).collect(),
            mixing: Matrix { rows: errors.len(), cols: plan.weights, values: mixing },
            pairs: &self.pairs,
        };
        let jets = self.pairs.iter().map(product).chain(errors.into_iter().map(Jet::mirrored));
        (point, Directions { jets: jets.collect(), precisions })
    }

    /// `task` on chunks of the summaries, each of which costs about `operations` on lanes.
    fn each_chunk<T: Send>(
        &self,
        operations: usize,
        workers: &Workers,
        task: impl Fn(&[Summary]) -> T + Sync,
    ) -> Result<Vec<T>> {
        let summaries = self.pooled.as_ref().unwrap_or(&self.products.summaries);
        let cost = 3.0 * (summaries.len() * operations) as f64;
        let chunk = if operations > 20_000 { CHUNK / 8 } else { CHUNK };
        workers.map_chunks(summaries.len(), chunk, cost, |chunk| Ok(task(&summaries[chunk])))
    }

    /// The sum of log|H|, and S.
    fn cross_products(&self, point: &Point, workers: &Workers) -> Result<(f64, Matrix)> {
        let (effects, columns) = (point.plan.effects, point.plan.columns);
        let chunks =
            self.each_chunk(effects * (effects + columns).pow(2) + 50, workers, |summaries| {
                let (mut posterior, mut ln_root) = (Posterior::new(point), Lanes::ZERO);
                let mut explained = LaneMatrix::zeros(columns, columns);
                vectorised(
                    #[inline(always)]
                    || {
                        for summary in summaries {
                            ln_root += posterior.update(point, summary).ln() * summary.count;
                            posterior.add_explained(&mut explained);
                        }
                    },
                );
                (-2.0 * ln_root.sum(), explained.symmetric_total())
            })?;
        let mut s = Matrix::zeros(columns, columns);
        self.products
            .totals
            .iter()
            .zip(&point.precisions)
            .for_each(|(total, &p)| s.add_scaled(p, total));
        chunks.iter().for_each(|(_, explained)| s.add_scaled(-1.0, explained));
        Ok((chunks.iter().map(|chunk| chunk.0).sum(), s))
    }

    /// The log-likelihood, or the restricted one, at its maximum over the coefficients.
    pub fn profile(
        &self,
        at: &[f64],
        reml: bool,
        workers: &Workers,
    ) -> Result<Option<Evaluation<Profile>>> {
        let (point, directions) = self.point(at);
        let (ln_determinant, s) = self.cross_products(&point, workers)?;
        let Some(factor) = s.cholesky() else { return Ok(None) };
        // In the columns of this root, X is orthonormal under V^-1 and y is its residual.
        let (p, mut root) = (s.rows - 1, factor.inverse_root());
        let residual = factor.lower[(p, p)];
        root.column_mut(p).iter_mut().for_each(|entry| *entry *= residual);
        let first_kept = if reml || self.covariance.gaussians.len() == 1 { 0 } else { p };
        let entry = |i, j| if j < first_kept { f64::from(i == j) } else { root[(i, j)] };
        let view = View {
            projection: Matrix::from_fn(p + 1, p + 1, entry),
            first_kept,
            first_counted: if reml { 0 } else { p },
        };
        let s = view.projection.transpose().sandwich(&s);
        let mut found = self.derivatives((&point, &directions), &view, s, workers)?;
        let (hessian, slopes) = (&mut found.hessian, &found.of_s);

        let x: Vec<usize> = (0..p).collect();
        let root_x = root.select(&x, &x);
        let mut moves = Matrix::from_fn(p, slopes.len(), |i, k| slopes[k][(p, i)]);
        if first_kept > 0 {
            moves = root_x.cross(&moves);
        }
        hessian.add_scaled(-2.0, &moves.cross(&moves));
        let blocks: Vec<Matrix> =
            slopes.iter().take_while(|_| first_kept == 0).map(|s| s.select(&x, &x)).collect();
        let mut value = ln_determinant + residual * residual;
        if reml {
            value += factor.ln_determinant() - 2.0 * residual.ln() - p as f64 * LN_TWO_PI;
            let trace = |k: usize, l: usize| dot(&blocks[k].values, &blocks[l].values);
            hessian.add_scaled(-1.0, &Matrix::from_fn(blocks.len(), blocks.len(), trace));
        }

        let chain = jacobian(&directions.jets, at.len());
        let covariance_slope = |k: usize| {
            let mut slope = Matrix::zeros(p, p);
            blocks
                .iter()
                .zip(chain.column(k))
                .for_each(|(block, &weight)| slope.add_scaled(-weight, block));
            root_x.sandwich(&slope)
        };
        let extra = Profile {
            coefficients: root.column(p)[..p].iter().map(|entry| -entry).collect(),
            covariance: root_x.outer(),
            coefficient_slopes: root_x.times(&moves).times(&chain),
            covariance_slopes: (0..at.len())
                .take_while(|_| first_kept == 0)
                .map(covariance_slope)
                .collect(),
        };
        Ok(Some(self.complete(&directions, value, found, extra)))
    }

    /// The log of the normalising constants: of the errors, and of the effects integrated here.
    pub fn normaliser(&self, at: &[f64], workers: &Workers) -> Result<Evaluation<()>> {
        if self.covariance.gaussians.is_empty() {
            let (gradient, hessian) = (vec![0.0; at.len()], Matrix::zeros(at.len(), at.len()));
            return Ok(Evaluation { value: 0.0, gradient, hessian, extra: () });
        }
        let (point, directions) = self.point(at);
        let (value, s) = self.cross_products(&point, workers)?;
        let slopes = self.derivatives((&point, &directions), &no_columns(), s, workers)?;
        Ok(self.complete(&directions, value, slopes, ()))
    }

    /// A function from a batch and its number to its subjects' gradients of `normaliser`.
    pub fn normaliser_scores(
        &self,
        at: &[f64],
    ) -> impl Fn(usize, &Batch) -> Vec<Lanes> + Sync + '_ {
        let (point, directions) = self.point(at);
        move |index, batch| {
            let summary = self.products.summaries.get(index..=index).unwrap_or(&[]);
            let mut weights = batch_derivatives(&point, &no_columns(), summary).gradient;
            let last = sum!((&slope, weight) in weights.iter().zip(directions.relation(&point)) => slope * weight);
            weights.extend(point.precisions.last().map(|_| last));
            for (pattern, precision) in point.plan.patterns.iter().zip(&directions.precisions) {
                let visits = sum!(v in 0..batch.cells.rows => pattern.mask(batch.cells.row(v)));
                for (place, slope) in precision.determinant_slopes() {
                    weights[self.pairs.len() + place] += visits * slope;
                }
            }
            let terms = || directions.jets.iter().zip(&weights);
            let score =
                |k: usize| sum!((jet, &weight) in terms() => weight * (-0.5 * jet.gradient()[k]));
            (0..self.covariance.size()).map(score).collect()
        }
    }

    /// Each subject's posterior mean of the latent variables, a row each.
    pub fn latent_means(&self, at: &[f64], coefficients: &[f64], subjects: usize) -> Matrix {
        let (point, _) = self.point(at);
        let residual: Vec<f64> = coefficients.iter().map(|beta| -beta).chain([1.0]).collect();
        let (mut posterior, mut means) =
            (Posterior::new(&point), Matrix::zeros(subjects, self.latents));
        let mut lanes = vec![Lanes::ZERO; self.latents];
        vectorised(
            #[inline(always)]
            || {
                for summary in &self.products.summaries {
                    assert!(!summary.subjects.is_empty(), "the summaries are not pooled");
                    posterior.update(&point, summary);
                    posterior.latent_means(&residual, &mut lanes);
                    for (lane, &subject) in summary.subjects.iter().enumerate() {
                        (0..self.latents).for_each(|d| means[(subject, d)] = lanes[d].0[lane]);
                    }
                }
            },
        );
        means
    }
}
