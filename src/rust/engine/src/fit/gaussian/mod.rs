//! The likelihood of the Gaussian responses in closed form, from cross-products.
//!
//! If every response is Gaussian, this is the whole likelihood, with the coefficients profiled
//! out. Otherwise it supplies the determinants that the quadrature's integrand leaves out.

pub mod kernel;
pub mod patterns;
mod products;

use super::batch::{Batch, Batching};
use super::covariance::{Covariance, outer_entry, share_a_column};
use kernel::{Derivatives, Point, Posterior, View, Workspace};
use numeric::jet::{Jet, jacobian, pull_back};
use numeric::lane_matrix::LaneMatrix;
use numeric::lanes::{Lanes, add_scaled, dot, vectorised};
use numeric::newton::Evaluation;
use numeric::special::LN_TWO_PI;
use numeric::{Matrix, Result, Workers, sum};
use products::{Products, Summary};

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

/// The entries of D and of the precisions, and each pattern's log-determinant, as jets.
struct Directions {
    jets: Vec<Jet>,
    ln_determinants: Vec<Jet>,
}

impl Directions {
    /// Multiplying P by a number and dividing D by it multiplies S by it and leaves H alone. So,
    /// by Euler's theorem, the derivative in the last precision entry p is S / p, or zero for
    /// log|H|, plus the other derivatives with these weights.
    fn relation(&self, point: &Point) -> Vec<f64> {
        let Some((last, others)) = self.jets.split_last() else { return Vec::new() };
        let sign = |k: usize| if k < point.pairs.len() { 1.0 } else { -1.0 };
        others.iter().enumerate().map(|(k, jet)| sign(k) * jet.value / last.value).collect()
    }
}

impl<'a> Gaussian<'a> {
    /// Without `with_means`, the latent variables of discrete responses are taken as given, and
    /// the likelihood lacks its quadratic form.
    pub fn new(batching: &Batching<'a>, with_means: bool, workers: &Workers) -> Result<Self> {
        let covariance = &batching.layout.covariance;
        let products = Products::new(batching, with_means, workers)?;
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
        let lower = (0..products.plan.effects).flat_map(|i| (0..=i).map(move |j| (i, j)));
        let pairs = lower.filter(|&pair| share_a_column(&places, pair)).collect();
        let (pooled, latents) = (products.pooled(workers)?, covariance.latent.len() - first_latent);
        Ok(Self { covariance, products, pooled, entries, places, latents, pairs })
    }

    fn point(&self, at: &[f64]) -> (Point<'_>, Directions) {
        let all = self.covariance.entry_jets(at);
        let entries: Vec<Jet> = self.entries.iter().map(|&index| all[index].clone()).collect();
        let mut factor = Matrix::zeros(self.products.plan.effects, self.latents);
        self.places.iter().zip(&entries).for_each(|(&place, entry)| factor[place] = entry.value);
        let product = |&pair| outer_entry(&self.places, &entries, pair, at.len());
        let mut directions =
            Directions { jets: self.pairs.iter().map(product).collect(), ln_determinants: vec![] };
        let errors = self.covariance.error_jets(at);
        for pattern in &self.products.plan.patterns {
            let (precision, ln_determinant) = pattern.precision(self.covariance, &errors);
            directions.jets.extend(precision);
            directions.ln_determinants.push(ln_determinant);
        }
        let precisions = directions.jets[self.pairs.len()..].iter().map(|jet| jet.value).collect();
        (Point { plan: &self.products.plan, factor, precisions, pairs: &self.pairs }, directions)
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

    /// The derivatives by direction of log|H| and of the counted diagonal of `s`, which is S in the
    /// columns of `view`, and the slopes of S.
    fn derivatives(
        &self,
        point: &Point,
        view: &View,
        s: Matrix,
        relation: &[f64],
        workers: &Workers,
    ) -> Result<(Vec<f64>, Matrix, Vec<Matrix>)> {
        let (size, columns) = (relation.len(), point.plan.columns);
        let operations = size * (point.plan.effects * (point.plan.effects + columns).pow(2) + size);
        let chunks = self.each_chunk(operations, workers, |summaries| {
            let sums = batch_derivatives(point, view, summaries);
            let slopes: Vec<Matrix> = sums.slopes.iter().map(LaneMatrix::symmetric_total).collect();
            (
                sums.gradient.into_iter().map(Lanes::sum).collect::<Vec<_>>(),
                sums.hessian.symmetric_total(),
                slopes,
            )
        })?;
        let (mut gradient, mut hessian) = (vec![0.0; size], Matrix::zeros(size, size));
        let mut slopes = vec![Matrix::zeros(columns, columns); point.pairs.len()];
        let projected = view.projection.transpose();
        slopes.extend(
            self.products
                .totals
                .iter()
                .take(size - point.pairs.len())
                .map(|total| projected.sandwich(total)),
        );
        for chunk in &chunks {
            add_scaled(&mut gradient, 1.0, &chunk.0);
            hessian.add_scaled(1.0, &chunk.1);
            slopes.iter_mut().zip(&chunk.2).for_each(|(total, part)| total.add_scaled(1.0, part));
        }
        Ok(with_last_direction(point, view, relation, s, (gradient, hessian, slopes)))
    }

    /// From the subjects' deviance and its derivatives by direction to the log-likelihood.
    fn complete<T>(&self, directions: &Directions, deviance: Evaluation<T>) -> Evaluation<T> {
        let size = self.covariance.size();
        let (mut gradient, mut hessian) =
            pull_back(&directions.jets, size, &deviance.gradient, &deviance.hessian);
        let mut value = deviance.value;
        for (p, &visits) in self.products.visits.iter().enumerate() {
            let (jet, members) =
                (&directions.ln_determinants[p], self.products.plan.patterns[p].members.len());
            value += visits * (jet.value + members as f64 * LN_TWO_PI);
            add_scaled(&mut gradient, visits, jet.gradient());
            add_scaled(&mut hessian.values, visits, jet.hessian());
        }
        gradient.iter_mut().for_each(|slope| *slope *= -0.5);
        Evaluation {
            value: -0.5 * value,
            gradient,
            hessian: hessian.scaled(-0.5),
            extra: deviance.extra,
        }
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
        let (s, relation) = (view.projection.transpose().sandwich(&s), directions.relation(&point));
        let (gradient, mut hessian, slopes) =
            self.derivatives(&point, &view, s, &relation, workers)?;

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
        Ok(Some(self.complete(&directions, Evaluation { value, gradient, hessian, extra })))
    }

    /// The log of the normalising constants: of the errors, and of the effects integrated here.
    pub fn normaliser(&self, at: &[f64], workers: &Workers) -> Result<Evaluation<()>> {
        if self.covariance.gaussians.is_empty() {
            let (gradient, hessian) = (vec![0.0; at.len()], Matrix::zeros(at.len(), at.len()));
            return Ok(Evaluation { value: 0.0, gradient, hessian, extra: () });
        }
        let (point, directions) = self.point(at);
        let (value, s) = self.cross_products(&point, workers)?;
        let (gradient, hessian, _) =
            self.derivatives(&point, &no_columns(), s, &directions.relation(&point), workers)?;
        Ok(self.complete(&directions, Evaluation { value, gradient, hessian, extra: () }))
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
            let visits = |pattern: &patterns::Pattern| sum!(v in 0..batch.cells.rows => pattern.mask(batch.cells.row(v)));
            weights.extend(point.plan.patterns.iter().map(visits));
            let terms = || directions.jets.iter().chain(&directions.ln_determinants).zip(&weights);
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

/// Completes the derivatives of log|H|, the Hessian and the slopes of S by `Directions::relation`
/// and by its own derivative, and adds the counted diagonal of S to the gradient.
fn with_last_direction(
    point: &Point,
    view: &View,
    relation: &[f64],
    s: Matrix,
    (mut gradient, partial, mut slopes): (Vec<f64>, Matrix, Vec<Matrix>),
) -> (Vec<f64>, Matrix, Vec<Matrix>) {
    let (last, inverse) = (relation.len(), point.precisions[point.plan.weights - 1].recip());
    let mut slope = s.scaled(inverse);
    slopes.iter().zip(relation).for_each(|(other, &weight)| slope.add_scaled(weight, other));
    slopes.push(slope);
    gradient.push(dot(&gradient, relation));
    let counted =
        |k: usize| (view.first_counted..point.plan.columns).map(|c| slopes[k][(c, c)]).sum::<f64>();
    let mut hessian =
        Matrix::from_fn(
            last + 1,
            last + 1,
            |k, l| if k.max(l) < last { partial[(k, l)] } else { 0.0 },
        );
    for k in 0..=last {
        let own = if k < point.pairs.len() { gradient[k] + 2.0 * counted(k) } else { -gradient[k] };
        let entry = own * inverse + dot(relation, hessian.column(k));
        (hessian[(last, k)], hessian[(k, last)]) = (entry, entry);
        gradient[k] += counted(k);
    }
    (gradient, hessian, slopes)
}

fn no_columns() -> View {
    View { projection: Matrix::zeros(0, 0), first_kept: 0, first_counted: 0 }
}

fn batch_derivatives(point: &Point, view: &View, summaries: &[Summary]) -> Derivatives {
    let (mut workspace, mut sums) = (Workspace::new(point), Derivatives::zeros(point));
    vectorised(
        #[inline(always)]
        || {
            for summary in summaries {
                workspace.add_derivatives(point, view, summary, &mut sums);
            }
        },
    );
    sums
}
