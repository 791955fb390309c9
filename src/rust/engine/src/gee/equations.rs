//! One pass over the data: the estimating equations, and each subject's share of them.

use super::correlation::{Correlation, Moments, Whitener};
use super::mean_slope_variance;
use crate::family::Family;
use crate::regression::{Design, check_if_long};
use crate::subjects::Subjects;
use numeric::lanes::{add_scaled, dot, vectorised};
use numeric::{Failure, Matrix, Result, Workers};
use std::ops::Range;

const BLOCK_SUBJECTS: usize = 32;
const CHUNK_SUBJECTS: usize = 32 * BLOCK_SUBJECTS;

/// The observed rows, in working coordinates.
pub struct Equations {
    pub family: Family,
    pub correlation: Correlation,
    pub design: Design,
    pub subjects: Subjects,
    pub visits: Vec<usize>,
    pub visit_count: usize,
    pub root_weights: Vec<f64>,
}

pub struct Sums {
    /// The cross-products of the whitened columns and, last, the whitened residuals.
    cross: Matrix,
    /// The weighted sum of squared Pearson residuals.
    pub pearson: f64,
    pub moments: Moments,
}

impl Sums {
    /// D' V^-1 D, with V free of the scale.
    pub fn information(&self) -> Matrix {
        let own: Vec<usize> = (0..self.cross.rows - 1).collect();
        self.cross.select(&own, &own)
    }

    /// D' V^-1 (y - mu)
    pub fn score(&self) -> Vec<f64> {
        let last = self.cross.rows - 1;
        self.cross.column(last)[..last].to_vec()
    }
}

impl Equations {
    fn empty_sums(&self) -> Sums {
        let size = self.design.columns.len() + 1;
        let moments = self.correlation.empty_moments(self.visit_count);
        Sums { cross: Matrix::zeros(size, size), pearson: 0.0, moments }
    }

    fn cost(&self) -> f64 {
        (self.design.rows() * (self.design.columns.len() + 4).pow(2)) as f64 / 4.0
    }

    /// `None` if some subject's working correlation is not positive definite.
    pub fn sums(&self, at: &[f64], alpha: &[f64], workers: &Workers) -> Result<Option<Sums>> {
        let parts =
            workers.map_chunks(self.subjects.count(), CHUNK_SUBJECTS, self.cost(), |chunk| {
                vectorised(
                    #[inline(always)]
                    || self.chunk_sums(chunk, at, alpha, workers),
                )
            })?;
        let mut total = self.empty_sums();
        for part in parts {
            let Some(part) = part else { return Ok(None) };
            total.cross.add_scaled(1.0, &part.cross);
            total.pearson += part.pearson;
            add_scaled(&mut total.moments.products, 1.0, &part.moments.products);
            add_scaled(&mut total.moments.weights, 1.0, &part.moments.weights);
        }
        total.cross.mirror_lower();
        Ok(Some(total))
    }

    #[inline(always)]
    fn chunk_sums(
        &self,
        chunk: Range<usize>,
        at: &[f64],
        alpha: &[f64],
        workers: &Workers,
    ) -> Result<Option<Sums>> {
        let (mut sums, mut block) = (self.empty_sums(), Matrix::default());
        let mut whitener = Whitener::new(self.correlation, alpha);
        for subjects in blocks(chunk) {
            let first = self.standardise(&subjects, at, &mut block, workers)?;
            sums.pearson += dot(block.column(at.len()), block.column(at.len()));
            for rows in subjects.map(|subject| self.subjects.rows(subject)) {
                check_if_long(rows.len() * rows.len(), workers)?;
                let residuals = &block.column(at.len())[rows.start - first..rows.end - first];
                let (roots, visits) =
                    (&self.root_weights[rows.clone()], &self.visits[rows.clone()]);
                self.correlation.add_pairs(residuals, roots, visits, &mut sums.moments);
                if whitener.apply(&mut block, rows.start - first, visits).is_none() {
                    return Ok(None);
                }
            }
            add_lower_cross(&block, 0..block.rows, &mut sums.cross, workers)?;
        }
        Ok(Some(sums))
    }

    /// Fills `block` with the subjects' rows of D and then y - mu, each times
    /// sqrt(weight / variance). Returns the first row's number.
    #[inline(always)]
    fn standardise(
        &self,
        subjects: &Range<usize>,
        at: &[f64],
        block: &mut Matrix,
        workers: &Workers,
    ) -> Result<usize> {
        let rows =
            self.subjects.rows(subjects.start).start..self.subjects.rows(subjects.end - 1).end;
        (block.rows, block.cols) = (rows.len(), at.len() + 1);
        block.values.resize(block.rows * block.cols, 0.0);
        let mut factors = self.design.offset[rows.clone()].to_vec();
        self.design.add_predictor(&rows, at, &mut factors);
        let (values, roots) = (&self.design.values[rows.clone()], &self.root_weights[rows.clone()]);
        let residuals = block.column_mut(at.len());
        // A constant family lets each loop compile without its branch.
        match self.family {
            Family::Logit => scale_rows(Family::Logit, values, roots, &mut factors, residuals),
            Family::Poisson => scale_rows(Family::Poisson, values, roots, &mut factors, residuals),
            family => scale_rows(family, values, roots, &mut factors, residuals),
        }
        for j in 0..at.len() {
            check_if_long(rows.len(), workers)?;
            let column = &self.design.columns[j][rows.clone()];
            for ((target, x), factor) in block.column_mut(j).iter_mut().zip(column).zip(&factors) {
                *target = x * factor;
            }
        }
        Ok(rows.start)
    }

    /// Each subject's term of the equations, as a column. Given the `information` A, the term U
    /// becomes A (A - its own share of A)^-1 U, which is Mancl and DeRouen's (2001) correction.
    pub fn subject_scores(
        &self,
        at: &[f64],
        alpha: &[f64],
        information: Option<&Matrix>,
        workers: &Workers,
    ) -> Result<Matrix> {
        let parts =
            workers.map_chunks(self.subjects.count(), CHUNK_SUBJECTS, self.cost(), |chunk| {
                self.chunk_scores(chunk, at, alpha, information, workers)
            })?;
        Ok(Matrix { rows: at.len(), cols: self.subjects.count(), values: parts.concat() })
    }

    fn chunk_scores(
        &self,
        chunk: Range<usize>,
        at: &[f64],
        alpha: &[f64],
        information: Option<&Matrix>,
        workers: &Workers,
    ) -> Result<Vec<f64>> {
        let size = at.len();
        let (mut scores, mut block) = (Vec::with_capacity(chunk.len() * size), Matrix::default());
        let mut whitener = Whitener::new(self.correlation, alpha);
        for subjects in blocks(chunk) {
            let first = self.standardise(&subjects, at, &mut block, workers)?;
            for subject in subjects {
                let rows = self.subjects.rows(subject);
                check_if_long(rows.len() * (rows.len() + size), workers)?;
                let own = rows.start - first..rows.end - first;
                whitener.apply(&mut block, own.start, &self.visits[rows]).expect("the sums exist");
                let column = |j: usize| &block.column(j)[own.clone()];
                let score = (0..size)
                    .map(|j| column(j).iter().zip(column(size)).map(|(x, y)| x * y).sum::<f64>());
                let Some(all) = information else {
                    scores.extend(score);
                    continue;
                };
                check_if_long(size * size * size, workers)?;
                let mut share = Matrix::zeros(size, size);
                add_lower_cross(&block, own.clone(), &mut share, workers)?;
                let corrected = leave_out(all, share, &Vec::from_iter(score));
                scores.extend(corrected.ok_or(Failure::at("lone_subject", subject))?);
            }
        }
        Ok(scores)
    }
}

/// Adds to the lower triangle of `target` the cross-products, over `rows`, of the first columns.
#[inline(always)]
fn add_lower_cross(
    block: &Matrix,
    rows: Range<usize>,
    target: &mut Matrix,
    workers: &Workers,
) -> Result<()> {
    for j in 0..target.cols {
        check_if_long(rows.len() * (target.cols - j), workers)?;
        for k in j..target.cols {
            target[(k, j)] += dot(&block.column(j)[rows.clone()], &block.column(k)[rows.clone()]);
        }
    }
    Ok(())
}

/// Turns each predictor into its row's factor for D, and writes the weighted Pearson residuals.
#[inline(always)]
fn scale_rows(
    family: Family,
    values: &[f64],
    roots: &[f64],
    factors: &mut [f64],
    residuals: &mut [f64],
) {
    for (((factor, residual), y), root) in factors.iter_mut().zip(residuals).zip(values).zip(roots)
    {
        let [mean, slope, variance] = mean_slope_variance(family, *factor);
        let scale = root / variance.sqrt();
        (*factor, *residual) = (scale * slope, scale * (y - mean));
    }
}

/// `None` if the other subjects leave some coefficient undetermined. Reads `own`'s lower triangle.
fn leave_out(all: &Matrix, own: Matrix, score: &[f64]) -> Option<Vec<f64>> {
    let mut others = own.scaled(-1.0);
    others.add_scaled(1.0, all);
    let factor = others.cholesky()?;
    let determined = (0..all.rows).all(|j| factor.lower[(j, j)].powi(2) > 1e-11 * all[(j, j)]);
    determined.then(|| all.apply(&factor.solve(score)))
}

fn blocks(subjects: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let end = subjects.end;
    subjects.step_by(BLOCK_SUBJECTS).map(move |start| start..end.min(start + BLOCK_SUBJECTS))
}
