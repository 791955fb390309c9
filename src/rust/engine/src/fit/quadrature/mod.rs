//! The likelihood of a model with discrete responses, by adaptive Gauss-Hermite quadrature over
//! only the latent variables that need it. The derivatives are exact with the nodes held fixed.

pub mod draws;
mod families;
mod integrand;
mod integrate;
mod rule;
mod slots;
mod tally;
mod visit;

use super::batch::{Batch, Batching};
use super::gaussian::Gaussian;
use super::gaussian::patterns::Pattern;
use super::gaussian::precision::Precision;
use super::layout::Layout;
use crate::subjects::{Subjects, Tally};
use families::{Category, categories};
use integrand::{Integrand, Scratch};
use integrate::Integral;
use numeric::jet::Jet;
use numeric::lane_matrix::LaneMatrix;
use numeric::lanes::{Lanes, WIDTH, add_scaled};
use numeric::newton::Evaluation;
use numeric::{Matrix, Result, Workers};
use rule::Rule;
use slots::Slots;

/// A chunk of batches takes about this long, so that setting up its scratch space does not count.
const CHUNK_NANOSECONDS: usize = 100_000;

/// The highest derivative that is wanted.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Order {
    Value,
    Gradient,
    Hessian,
}

pub struct Quadrature<'a> {
    pub layout: &'a Layout<'a>,
    slots: Slots,
    batches: Vec<Batch>,
    tallies: &'a [Tally],
    /// The mean number of a batch's visits, and one more.
    visits: usize,
    gaussian: Gaussian<'a>,
    patterns: Vec<Pattern>,
    /// Each batch's latest mode, from which the next search starts.
    modes: Vec<Vec<Lanes>>,
}

/// The precision entries (g, h, value) of a pattern.
type Entries<'a> = (&'a Pattern, Vec<(usize, usize, f64)>);

/// The parameters, as the integrand needs them.
pub struct Point<'a> {
    slots: &'a Slots,
    latents: usize,
    terms: Vec<f64>,
    /// The terms after the mean parameters, as functions of the variance parameters.
    jets: Vec<Jet>,
    categories: Vec<Vec<Category>>,
    precisions: Vec<Entries<'a>>,
}

pub struct Scores {
    /// A row for each subject.
    pub scores: Matrix,
    /// Each data row's posterior mean of the centred terms in the outcome's predictor; NaN where
    /// the row takes no part.
    pub received: Vec<f64>,
}

/// What a pass over the batches found.
struct Pass<T> {
    modes: Vec<Vec<Lanes>>,
    /// Each batch's subjects' integrals.
    values: Vec<Lanes>,
    /// One for each chunk of batches.
    sums: Vec<T>,
}

impl<'a> Quadrature<'a> {
    pub fn new(batching: &Batching<'a>, workers: &Workers) -> Result<Self> {
        let batches = batching.all(workers)?;
        Ok(Self {
            layout: batching.layout,
            slots: Slots::new(batching),
            modes: vec![vec![Lanes::ZERO; batching.layout.covariance.latent.len()]; batches.len()],
            gaussian: Gaussian::new(batching, false, workers)?,
            patterns: Pattern::all(batching),
            tallies: &batching.subjects.tallies,
            visits: batches.iter().map(|batch| batch.cells.rows).sum::<usize>()
                / batches.len().max(1)
                + 1,
            batches,
        })
    }

    pub fn subjects(&self) -> usize {
        self.batches.iter().map(|batch| batch.subjects.len()).sum()
    }

    /// `None` outside the parameters' domain.
    fn point(&self, at: &[f64]) -> Option<Point<'_>> {
        let (covariance, (means, variances)) =
            (&self.layout.covariance, at.split_at(self.layout.means));
        let (entries, errors) =
            (covariance.entry_jets(variances), covariance.error_jets(variances));
        let precision = |pattern| {
            let precision = Precision::new(pattern, covariance, &errors);
            (
                pattern,
                pattern.pairs().zip(precision.values()).map(|((g, h), p)| (g, h, p)).collect(),
            )
        };
        let precisions = self.patterns.iter().map(precision).collect();
        let jets: Vec<Jet> =
            self.slots.entries.iter().map(|&index| entries[index].clone()).chain(errors).collect();
        let cuts = self
            .slots
            .discrete
            .iter()
            .map(|block| &means[self.layout.places[block.response].cuts.clone()]);
        Some(Point {
            slots: &self.slots,
            latents: covariance.latent.len(),
            terms: means.iter().copied().chain(jets.iter().map(|jet| jet.value)).collect(),
            categories: cuts.map(categories).collect::<Option<_>>()?,
            jets,
            precisions,
        })
    }

    /// Integrates every batch with `counts` nodes in each dimension, and folds the integrals of
    /// each chunk of batches with `add`. Batches without unknowns use only the leading dimensions.
    fn pass<T: Send>(
        &self,
        (point, counts, order): (&Point, &[usize], Order),
        workers: &Workers,
        zero: impl Fn() -> T + Sync,
        add: impl Fn(&mut T, usize, &Integral) + Sync,
    ) -> Result<Pass<T>> {
        let leading = Rule::new(&counts[..self.layout.covariance.discrete_latents()]);
        let whole = (counts.len() > leading.dimensions).then(|| Rule::new(counts));
        let per_batch = (leading.nodes().len() + 3)
            * self.visits
            * 30
            * self.slots.count
            * (order as usize + 2);
        let chunk = (CHUNK_NANOSECONDS / per_batch).clamp(1, 32).max(self.batches.len() / 64);
        let chunks = workers.map_chunks(
            self.batches.len(),
            chunk,
            (per_batch * self.batches.len()) as f64,
            |chunk| {
                let (mut scratch, mut integral) =
                    (Scratch::new(&self.slots), Integral::new(&self.slots, order));
                let (mut sum, mut found) = (zero(), Vec::new());
                for index in chunk {
                    let batch = &self.batches[index];
                    let integrand = Integrand::new(point, batch, &mut scratch);
                    let mode = integrand.mode(&self.modes[index], &mut scratch);
                    let rule = whole.as_ref().filter(|_| batch.has_unknowns).unwrap_or(&leading);
                    integral.compute(&integrand, &mode, rule, &mut scratch, order, workers)?;
                    integral.tally(self.tallies, &batch.subjects);
                    add(&mut sum, index, &integral);
                    // An empty lane integrates to one, but only as exactly as the rule's weights sum.
                    found.push((
                        mode.at,
                        integral.value
                            * Lanes::from_fn(|lane| f64::from(lane < batch.subjects.len())),
                    ));
                }
                Ok((sum, found))
            },
        )?;
        let (sums, found): (Vec<T>, Vec<_>) = chunks.into_iter().unzip();
        let (modes, values) = found.into_iter().flatten().unzip();
        Ok(Pass { modes, values, sums })
    }

    /// The log-likelihood. Its `extra` holds each subject's part, less the normalising constants.
    pub fn evaluate(
        &mut self,
        at: &[f64],
        counts: &[usize],
        order: Order,
        workers: &Workers,
    ) -> Result<Option<Evaluation<Vec<Lanes>>>> {
        let Some(point) = self.point(at) else { return Ok(None) };
        let (size, curved) =
            (point.terms.len(), if order == Order::Hessian { point.terms.len() } else { 0 });
        let zero = || (vec![Lanes::ZERO; size], LaneMatrix::zeros(curved, curved));
        let pass = self.pass(
            (&point, counts, order),
            workers,
            zero,
            |(gradient, hessian), _, integral| {
                gradient
                    .iter_mut()
                    .zip(&integral.gradient)
                    .for_each(|(total, &part)| *total += part);
                for k in 0..curved {
                    hessian.row_mut(k)[..=k]
                        .iter_mut()
                        .zip(integral.hessian.row(k))
                        .for_each(|(total, &part)| *total += part);
                }
            },
        )?;
        let (mut gradient, mut hessian) = (vec![0.0; size], Matrix::zeros(size, size));
        for (scores, curvature) in &pass.sums {
            gradient.iter_mut().zip(scores).for_each(|(total, part)| *total += part.sum());
            add_scaled(&mut hessian.values, 1.0, &curvature.symmetric_total().values);
        }
        let value = pass.values.iter().map(|values| values.sum()).sum();
        let evaluation = self.in_parameters(
            &point,
            at,
            Evaluation { value, gradient, hessian, extra: pass.values },
            workers,
        )?;
        if evaluation.value.is_finite() {
            self.modes = pass.modes;
        }
        Ok(Some(evaluation))
    }

    /// The terms' derivatives in the parameters, a column for each term.
    fn chain(&self, point: &Point) -> Matrix {
        let means = self.layout.means;
        Matrix::from_fn(self.layout.size(), point.terms.len(), |parameter, term| {
            match parameter >= means && term >= means {
                true => point.jets[term - means].gradient()[parameter - means],
                false => f64::from(parameter == term),
            }
        })
    }

    /// Carries derivatives from the terms to the parameters, and adds the normalising constants.
    fn in_parameters<T>(
        &self,
        point: &Point,
        at: &[f64],
        terms: Evaluation<T>,
        workers: &Workers,
    ) -> Result<Evaluation<T>> {
        let (chain, means) = (self.chain(point), self.layout.means);
        let (mut gradient, mut hessian) =
            (chain.apply(&terms.gradient), chain.sandwich(&terms.hessian));
        let mut variances = self.gaussian.normaliser(&at[means..], workers)?;
        add_scaled(&mut gradient[means..], 1.0, &variances.gradient);
        for (jet, &slope) in point.jets.iter().zip(&terms.gradient[means..]) {
            add_scaled(&mut variances.hessian.values, slope, jet.hessian());
        }
        for k in 0..variances.hessian.cols {
            add_scaled(
                &mut hessian.column_mut(means + k)[means..],
                1.0,
                variances.hessian.column(k),
            );
        }
        Ok(Evaluation {
            value: terms.value + variances.value,
            gradient,
            hessian,
            extra: terms.extra,
        })
    }

    /// At a point inside the domain.
    pub fn scores(
        &self,
        at: &[f64],
        counts: &[usize],
        subjects: &Subjects,
        workers: &Workers,
    ) -> Result<Scores> {
        let point = self.point(at).expect("the point is inside the domain");
        let (chain, means) = (self.chain(&point).transpose(), self.layout.means);
        let normaliser_scores = self.gaussian.normaliser_scores(&at[means..]);
        let pass = self.pass(
            (&point, counts, Order::Gradient),
            workers,
            Vec::new,
            |found, index, integral| {
                let mut scores =
                    Matrix::from_fn(WIDTH, chain.rows, |lane, k| integral.gradient[k].0[lane])
                        .times(&chain);
                for (k, part) in normaliser_scores(index, &self.batches[index]).iter().enumerate() {
                    add_scaled(scores.column_mut(means + k), 1.0, &part.0);
                }
                found.push((scores, integral.received.clone()));
            },
        )?;
        let by_batch: Vec<_> = pass.sums.into_iter().flatten().collect();
        let mut received = vec![f64::NAN; subjects.total_rows()];
        for (batch, (_, means)) in self.batches.iter().zip(&by_batch) {
            batch.each_row(|visit, lane, row| received[row] = means[visit].0[lane]);
        }
        let score = |index: usize, lane, k| by_batch[index].0[(lane, k)];
        Ok(Scores { scores: self.by_subject(subjects.count(), at.len(), score), received })
    }

    /// Each subject's mode of the latent variables at the latest evaluation, a row each.
    pub fn latent_modes(&self, subjects: usize) -> Matrix {
        self.by_subject(subjects, self.layout.covariance.latent.len(), |index, lane, d| {
            self.modes[index][d].0[lane]
        })
    }

    /// `entry` takes a batch's number, a lane and a column. Subjects without data get zeros.
    fn by_subject(
        &self,
        subjects: usize,
        cols: usize,
        entry: impl Fn(usize, usize, usize) -> f64,
    ) -> Matrix {
        let mut matrix = Matrix::zeros(subjects, cols);
        for (index, batch) in self.batches.iter().enumerate() {
            for (lane, &subject) in batch.subjects.iter().enumerate() {
                (0..cols).for_each(|col| matrix[(subject, col)] = entry(index, lane, col));
            }
        }
        matrix
    }
}
