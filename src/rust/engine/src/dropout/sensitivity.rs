//! How the estimate depends on each row, and the passing of that back through an earlier fit.
//!
//! The derivatives are held in blocks of subjects, each of which a thread has to itself.

use super::row_squares;
use crate::gee::{self, Model, mean_slope_variance};
use crate::regression::blocks;
use numeric::{Matrix, Result, Workers};
use std::ops::Range;

const BLOCK_SUBJECTS: usize = 256;
/// No row counts as more than this much of its own fitted value, which bounds 1 / (1 - leverage).
const MOST_LEVERAGE: f64 = 0.75;

/// Derivatives of the coefficients (columns) in something of each of some subjects' rows.
pub struct Block {
    pub subjects: Range<usize>,
    /// The data rows; the matrices count from the first of them.
    pub rows: Range<usize>,
    /// In the row's outcome, were its weight one.
    pub to_outcomes: Matrix,
    /// In the outcome's prediction, by way of the regression that takes that as its response.
    pub as_response: Matrix,
    /// In the log odds of a miss, at each stage.
    pub to_log_odds: Vec<Matrix>,
    /// In the row's case weight in the fits that precede the last.
    pub by_row: Matrix,
}

/// An earlier fit, with a canonical link. A `part` is a range of its rows, all in one `block`.
pub trait Earlier: Sync {
    /// Its data rows, rising.
    fn rows(&self) -> &[usize];
    /// R, with R R' the inverse of its information I.
    fn root(&self) -> &Matrix;
    /// X
    fn design(&self, part: Range<usize>) -> Matrix;
    /// a: the derivatives in its predictors X b.
    fn to_predictors(&self, part: Range<usize>, block: &Block) -> Matrix;
    fn residual_and_variance(&self, i: usize) -> (f64, f64);
    /// Takes c = X I^-1 X' a, the derivatives in its responses.
    fn receive(&self, _part: Range<usize>, _to_responses: &Matrix, _block: &mut Block) {}
}

pub struct Sensitivity {
    blocks: Vec<Block>,
}

impl Sensitivity {
    /// From the last `fit`, with its predictor `eta`, before anything is passed back.
    pub fn new(
        model: &Model,
        (fit, eta): (&gee::Fit, &[f64]),
        stages: usize,
        workers: &Workers,
    ) -> Result<Self> {
        let (x, subjects, transposed) = (model.x, model.subjects, fit.root.transpose());
        let block = |own: Range<usize>| {
            let rows = subjects.rows(own.start).start..subjects.rows(own.end - 1).end;
            let factor = |row: usize| {
                let [_, slope, variance] = mean_slope_variance(model.family, eta[row]);
                slope / variance
            };
            let factors: Vec<f64> = rows.clone().map(factor).collect();
            let design =
                Matrix::from_fn(rows.len(), x.cols, |i, j| x[(rows.start + i, j)] * factors[i]);
            let zeros = Matrix::zeros(rows.len(), x.cols);
            Ok(Block {
                subjects: own,
                rows,
                to_outcomes: design.times(&fit.root).times(&transposed),
                as_response: zeros.clone(),
                to_log_odds: vec![zeros.clone(); stages],
                by_row: zeros,
            })
        };
        let cost = 10.0 * x.values.len() as f64;
        Ok(Self { blocks: workers.map_chunks(subjects.count(), BLOCK_SUBJECTS, cost, block)? })
    }

    /// `task` on each block, at a cost of about `nanoseconds` in all.
    pub fn map<T: Send>(
        &mut self,
        nanoseconds: f64,
        workers: &Workers,
        task: impl Fn(&mut Block) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        workers.map_items(&mut self.blocks, nanoseconds, task)
    }

    /// Adds what the estimation of some `fits`, on different rows, contributes to `by_row`.
    pub fn pass_back(&mut self, fits: &[&dyn Earlier], workers: &Workers) -> Result<()> {
        let cost = fits.iter().map(|fit| fit.rows().len() * fit.root().values.len()).sum::<usize>();
        let by_block = self.map(cost as f64 / 10.0, workers, |block| {
            fits.iter().map(|&fit| block.pull_on(fit, workers)).collect::<Result<Vec<_>>>()
        })?;
        let pull = |(k, fit): (usize, &&dyn Earlier)| {
            let mut total = by_block[0][k].clone();
            by_block[1..].iter().for_each(|pulls| total.add_scaled(1.0, &pulls[k]));
            fit.root().cross(&total)
        };
        let pulls: Vec<Matrix> = fits.iter().enumerate().map(pull).collect();
        self.map(cost as f64 / 5.0, workers, |block| {
            fits.iter().zip(&pulls).try_for_each(|(&fit, pull)| block.leave_out(fit, pull, workers))
        })?;
        Ok(())
    }
}

impl Block {
    /// The fit's rows that lie in this block, in short ranges.
    fn parts(&self, fit: &dyn Earlier) -> impl Iterator<Item = Range<usize>> + use<> {
        let place = |bound: usize| fit.rows().partition_point(|&row| row < bound);
        blocks(place(self.rows.start)..place(self.rows.end))
    }

    /// This block's share of X' a.
    fn pull_on(&self, fit: &dyn Earlier, workers: &Workers) -> Result<Matrix> {
        let mut pull = Matrix::zeros(fit.root().rows, self.by_row.cols);
        for part in self.parts(fit) {
            workers.check()?;
            pull.add_scaled(1.0, &fit.design(part.clone()).cross(&fit.to_predictors(part, self)));
        }
        Ok(pull)
    }

    /// Adds what the estimate loses if the fit goes without each row; `pull` is R' X' a. That takes
    /// one Newton step, which by the Sherman-Morrison formula gives the residual times
    /// (c - s a) / (1 - s variance), where s = x' I^-1 x.
    fn leave_out(&mut self, fit: &dyn Earlier, pull: &Matrix, workers: &Workers) -> Result<()> {
        for part in self.parts(fit) {
            workers.check()?;
            let unit = fit.design(part.clone()).times(fit.root());
            let (a, c) = (fit.to_predictors(part.clone(), self), unit.times(pull));
            let rows = fit.rows()[part.clone()].iter().zip(row_squares(&unit));
            for (i, (&row, spread)) in rows.enumerate() {
                let (residual, variance) = fit.residual_and_variance(part.start + i);
                let stretched = residual / (1.0 - (spread * variance).min(MOST_LEVERAGE));
                for k in 0..c.cols {
                    self.by_row[(row - self.rows.start, k)] +=
                        (c[(i, k)] - spread * a[(i, k)]) * stretched;
                }
            }
            fit.receive(part, &c, self);
        }
        Ok(())
    }
}
