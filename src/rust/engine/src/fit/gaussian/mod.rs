//! The likelihood of the Gaussian responses in closed form, from cross-products.
//!
//! If every response is Gaussian, this is the whole likelihood, with the coefficients profiled
//! out. Otherwise it supplies the determinants that the quadrature's integrand leaves out.

pub mod kernel;
pub mod patterns;
pub mod precision;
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
use patterns::lower_triangle;
use precision::Precision;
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

struct Directions {
    /// The entries of D, then u.
    jets: Vec<Jet>,
    /// For each pattern.
    precisions: Vec<Precision>,
}

/// The derivatives by direction of log|H| and of the counted diagonal of S, and the slopes of S.
struct Slopes {
    gradient: Vec<f64>,
    hessian: Matrix,
    of_s: Vec<Matrix>,
    /// The gradient in each entry of each P.
    by_precision: Vec<f64>,
}

impl Directions {
    /// Multiplying P by a number and dividing D by it multiplies S by it and leaves H alone. So,
    /// by Euler's theorem, the derivative in the last entry p of u is S / p, or zero for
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
        let lower = lower_triangle(products.plan.effects);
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

    /// `s` is S in the columns of `view`.
    fn derivatives(
        &self,
        (point, directions): (&Point, &Directions),
        view: &View,
        s: Matrix,
        workers: &Workers,
    ) -> Result<Slopes> {
        let (effects, columns) = (point.plan.effects, point.plan.columns);
        let size = point.directions() - 1;
        let operations = size * (effects * (effects + columns).pow(2) + size);
        let chunks = self.each_chunk(operations, workers, |summaries| {
            let sums = batch_derivatives(point, view, summaries);
            let totals = |lanes: &[Lanes]| lanes.iter().map(|l| l.sum()).collect::<Vec<_>>();
            let rows: Vec<_> = sums.slopes.iter().map(|rows| totals(&rows.values)).collect();
            (
                totals(&sums.gradient),
                sums.hessian.symmetric_total(),
                rows,
                totals(&sums.by_precision),
            )
        })?;
        let mut slopes = self.slopes_of_totals(point, view);
        for (gradient, hessian, rows, by_precision) in &chunks {
            add_scaled(&mut slopes.gradient, 1.0, gradient);
            slopes.hessian.add_scaled(1.0, hessian);
            add_scaled(&mut slopes.by_precision, 1.0, by_precision);
            // A row of the lower triangle is a column of the upper one.
            for (total, rows) in slopes.of_s.iter_mut().zip(rows) {
                add_scaled(&mut total.values[view.first_kept * columns..], 1.0, rows);
            }
        }
        for slope in &mut slopes.of_s {
            *slope = slope.transpose();
            slope.mirror_lower();
        }
        Ok(slopes.with_last_direction((point, directions), view, s))
    }

    /// What [X y]'P[X y] adds to each direction but the last.
    fn slopes_of_totals(&self, point: &Point, view: &View) -> Slopes {
        let (size, columns, totals) =
            (point.directions() - 1, point.plan.columns, &self.products.totals);
        let projected = view.projection.transpose();
        let slope = |direction: usize| {
            let mut total = Matrix::zeros(columns, columns);
            let Some(m) = direction.checked_sub(point.pairs.len()) else { return total };
            (0..totals.len()).for_each(|w| total.add_scaled(point.mixing[(m, w)], &totals[w]));
            projected.sandwich(&total)
        };
        let first = view.first_counted;
        let counted =
            Matrix::from_fn(columns, columns - first, |i, c| view.projection[(i, first + c)])
                .outer();
        Slopes {
            gradient: vec![0.0; size],
            hessian: Matrix::zeros(size, size),
            of_s: (0..size).map(slope).collect(),
            by_precision: totals.iter().map(|total| dot(&total.values, &counted.values)).collect(),
        }
    }

    /// From the subjects' deviance and its derivatives by direction to the log-likelihood.
    fn complete<T>(
        &self,
        directions: &Directions,
        mut value: f64,
        slopes: Slopes,
        extra: T,
    ) -> Evaluation<T> {
        let Slopes { mut gradient, mut hessian, by_precision, .. } = slopes;
        let (mut rest, patterns) = (&by_precision[..], &self.products.plan.patterns);
        for (p, precision) in directions.precisions.iter().enumerate() {
            let (own, visits);
            ((own, rest), visits) =
                (rest.split_at(precision.values().len()), self.products.visits[p]);
            value +=
                visits * (precision.ln_determinant + patterns[p].members.len() as f64 * LN_TWO_PI);
            precision.add_derivatives((own, visits), self.pairs.len(), &mut gradient, &mut hessian);
        }
        let (mut gradient, hessian) =
            pull_back(&directions.jets, self.covariance.size(), &gradient, &hessian);
        gradient.iter_mut().for_each(|slope| *slope *= -0.5);
        Evaluation { value: -0.5 * value, gradient, hessian: hessian.scaled(-0.5), extra }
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

impl Slopes {
    /// Adds the last direction by `Directions::relation` and by its own derivative, and the counted
    /// diagonal of S to the gradient.
    fn with_last_direction(
        self,
        (point, directions): (&Point, &Directions),
        view: &View,
        s: Matrix,
    ) -> Self {
        let Self { mut gradient, hessian: partial, mut of_s, mut by_precision } = self;
        let relation = directions.relation(point);
        let (last, inverse) = (relation.len(), directions.jets[relation.len()].value.recip());
        let mut slope = s.scaled(inverse);
        of_s.iter().zip(&relation).for_each(|(other, &weight)| slope.add_scaled(weight, other));
        of_s.push(slope);
        gradient.push(dot(&gradient, &relation));
        let counted = |k: usize| {
            (view.first_counted..point.plan.columns).map(|c| of_s[k][(c, c)]).sum::<f64>()
        };
        let known = |k: usize, l: usize| if k.max(l) < last { partial[(k, l)] } else { 0.0 };
        let mut hessian = Matrix::from_fn(last + 1, last + 1, known);
        for k in 0..=last {
            let own =
                if k < point.pairs.len() { gradient[k] + 2.0 * counted(k) } else { -gradient[k] };
            let entry = own * inverse + dot(&relation, hessian.column(k));
            (hessian[(last, k)], hessian[(k, last)]) = (entry, entry);
            gradient[k] += counted(k);
        }
        if let [slope] = point.mixing.values[..] {
            by_precision[0] = gradient[last] / slope;
        }
        Self { gradient, hessian, of_s, by_precision }
    }
}

fn no_columns() -> View {
    View { projection: Matrix::zeros(0, 0), first_kept: 0, first_counted: 0 }
}

fn batch_derivatives(point: &Point, view: &View, summaries: &[Summary]) -> Derivatives {
    let (mut workspace, mut sums) = (Workspace::new(point), Derivatives::zeros(point, view));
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
