//! Weighted estimating equations, plain and doubly robust, with standard errors that allow for
//! every model fitted on the way.
//!
//! All the fits together solve one stacked estimating equation. A subject's influence on the
//! estimate is its own term in the last equation, plus, for each earlier fit, its score there
//! times the derivative of the estimate in that fit's total score. Those fits can have many
//! coefficients, so each row's part in them is measured as the jackknife would, by leaving it out.

use super::augment::Augmentation;
use super::weights::{Stage, Weights, weights};
use super::{gather, pick, row_squares};
use crate::gee::{self, Model, mean_slope_variance};
use crate::regression::{BLOCK_ROWS, blocks};
use numeric::lanes::add_scaled;
use numeric::{Matrix, Result, Workers};
use std::ops::Range;

pub struct Problem<'a> {
    /// The analysis, under independence, with a row for every visit that should have been seen.
    pub model: Model<'a>,
    pub stages: Vec<Stage<'a>>,
    /// The columns of the stages' `x` that are known at every visit, attended or not.
    pub predictors_ahead: Vec<usize>,
    /// The columns that hold the intercept, the last outcome and the auxiliary terms.
    pub drivers: Vec<usize>,
    pub doubly_robust: bool,
}

pub struct Estimate {
    /// Its `influence` allows for the other fits.
    pub fit: gee::Fit,
    pub weights: Weights,
}

/// Derivatives of the coefficients (columns) in something of each row.
pub struct Sensitivity {
    /// In the row's outcome, were its weight one.
    pub to_outcomes: Matrix,
    /// In the log odds of a miss, at each stage.
    pub to_log_odds: Vec<Matrix>,
    /// In the row's case weight in the fits that precede the last.
    pub by_row: Matrix,
}

/// No row counts as more than this much of its own fitted value, which bounds 1 / (1 - leverage).
const MOST_LEVERAGE: f64 = 0.75;

/// How the estimate depends on the responses of an earlier fit with a canonical link.
pub struct Passage {
    /// The derivatives in each row's response.
    pub to_responses: Matrix,
    /// Times the row's residual, what the estimate loses if the fit goes without the row.
    pub to_residuals: Matrix,
}

impl Passage {
    /// From the derivatives a in the predictors X b. With I^-1 = `root` `root`', those in the
    /// responses are c = X I^-1 X' a. Leaving a row out takes one Newton step, which by the
    /// Sherman-Morrison formula gives (c - s a) / (1 - s `variance`), where s = x' I^-1 x.
    /// `x` gives a range of the rows of X.
    pub fn new(
        x: impl Fn(Range<usize>) -> Matrix + Sync,
        root: &Matrix,
        to_predictors: &Matrix,
        variance: impl Fn(usize) -> f64,
        workers: &Workers,
    ) -> Result<Self> {
        let (count, size) = (to_predictors.rows, to_predictors.cols);
        let cost = (count * root.cols * (root.cols + 20)) as f64 / 5.0;
        let parts = workers.map_chunks(count, BLOCK_ROWS, cost, |rows| {
            let unit = x(rows.clone()).times(root);
            let own = Matrix::from_fn(rows.len(), size, |i, k| to_predictors[(rows.start + i, k)]);
            Ok((unit.cross(&own), row_squares(&unit), unit))
        })?;
        let (mut spread, mut pull) = (Vec::<f64>::new(), Matrix::zeros(root.cols, size));
        for (own, squares, _) in &parts {
            pull.add_scaled(1.0, own);
            spread.extend(squares);
        }
        let mut to_responses = Matrix::zeros(count, size);
        let products = workers.map_items(parts, cost, |(.., unit)| Ok(unit.times(&pull)))?;
        for (rows, own) in blocks(0..count).zip(products) {
            for k in 0..size {
                to_responses.column_mut(k)[rows.clone()].copy_from_slice(own.column(k));
            }
        }
        let stretch = |i: usize| 1.0 / (1.0 - (spread[i] * variance(i)).min(MOST_LEVERAGE));
        let stretch: Vec<f64> = (0..count).map(stretch).collect();
        let to_residuals = Matrix::from_fn(count, size, |i, k| {
            (to_responses[(i, k)] - spread[i] * to_predictors[(i, k)]) * stretch[i]
        });
        Ok(Self { to_responses, to_residuals })
    }
}

impl Problem<'_> {
    pub fn solve(&self, workers: &Workers) -> Result<Estimate> {
        let weights = weights(self.model.subjects, &self.stages, workers)?;
        let weighted = Model { weights: Some(&weights.total), ..self.model };
        let mut fit = weighted.fit(&gee::Options::default(), workers)?;
        let mut sensitivity;
        if self.doubly_robust {
            let augmentation = Augmentation::new(self, &weights, self.predictor(&fit), workers)?;
            let options = gee::Options { start: Some(&fit.coefficients), small_sample: false };
            fit = Model { values: &augmentation.pseudo_outcomes, ..self.model }
                .fit(&options, workers)?;
            sensitivity = self.sensitivity(&fit, workers)?;
            augmentation.differentiate(&mut sensitivity, workers)?;
        } else {
            sensitivity = self.sensitivity(&fit, workers)?;
            self.differentiate_plain(&fit, &weights, &mut sensitivity, workers)?;
        }
        self.add_hazard_scores(&weights, &mut sensitivity, workers)?;
        for (subject, rows) in self.model.subjects.iter().enumerate() {
            for k in 0..fit.influence.rows {
                fit.influence[(k, subject)] +=
                    sensitivity.by_row.column(k)[rows.clone()].iter().sum::<f64>();
            }
        }
        Ok(Estimate { fit, weights })
    }

    fn predictor(&self, fit: &gee::Fit) -> Vec<f64> {
        let coefficients = numeric::Columns::new(fit.coefficients.len(), 1, &fit.coefficients);
        let mut eta = self.model.x.times(coefficients).values;
        add_scaled(&mut eta, 1.0, self.model.offset.unwrap_or_default());
        eta
    }

    fn sensitivity(&self, fit: &gee::Fit, workers: &Workers) -> Result<Sensitivity> {
        let (x, transposed) = (self.model.x, fit.root.transpose());
        let (mut to_outcomes, eta) = (Matrix::zeros(x.rows, x.cols), self.predictor(fit));
        for rows in blocks(0..x.rows) {
            workers.check()?;
            let own = Matrix::from_fn(rows.len(), x.cols, |i, j| x[(rows.start + i, j)]);
            let own = own.times(&fit.root).times(&transposed);
            for (i, row) in rows.enumerate() {
                let [_, slope, variance] = mean_slope_variance(self.model.family, eta[row]);
                (0..x.cols).for_each(|k| to_outcomes[(row, k)] = own[(i, k)] * slope / variance);
            }
        }
        let zeros = || Matrix::zeros(x.rows, x.cols);
        let to_log_odds = self.stages.iter().map(|_| zeros()).collect();
        Ok(Sensitivity { to_outcomes, to_log_odds, by_row: zeros() })
    }

    /// A row's log odds raise, in proportion to its risk, its own weight and, at a gate, all later ones.
    fn differentiate_plain(
        &self,
        fit: &gee::Fit,
        weights: &Weights,
        sensitivity: &mut Sensitivity,
        workers: &Workers,
    ) -> Result<()> {
        let mean = |eta| mean_slope_variance(self.model.family, eta)[0];
        let means: Vec<f64> = self.predictor(fit).into_iter().map(mean).collect();
        for k in 0..fit.coefficients.len() {
            workers.check()?;
            for rows in self.model.subjects.iter() {
                let mut later = 0.0;
                for row in rows.rev() {
                    let weight = weights.total[row];
                    let residual =
                        if weight > 0.0 { self.model.values[row] - means[row] } else { 0.0 };
                    let own = sensitivity.to_outcomes[(row, k)] * weight * residual;
                    for (stage, target) in weights.stages.iter().zip(&mut sensitivity.to_log_odds) {
                        let affected = if stage.is_gate[row] { own + later } else { own };
                        target[(row, k)] = stage.risk[row] * affected;
                    }
                    later += own;
                }
            }
        }
        Ok(())
    }

    fn add_hazard_scores(
        &self,
        weights: &Weights,
        sensitivity: &mut Sensitivity,
        workers: &Workers,
    ) -> Result<()> {
        let all: Vec<usize> = (0..sensitivity.by_row.cols).collect();
        for (index, (stage, own)) in self.stages.iter().zip(&weights.stages).enumerate() {
            for (group, fitted) in stage.groups.iter().zip(&own.fits) {
                let Some(fitted) = fitted else { continue };
                let kept: Vec<usize> = fitted.fit.kept.iter().map(|&j| group.columns[j]).collect();
                let columns = pick(stage.hazard.x, &kept);
                let x = |part: Range<usize>| gather(&columns, &fitted.rows[part]);
                let to_predictors = sensitivity.to_log_odds[index].select(&fitted.rows, &all);
                let risk = |i: usize| own.risk[fitted.rows[i]];
                let variance = |i: usize| risk(i) * (1.0 - risk(i));
                let passage =
                    Passage::new(x, &fitted.fit.kept_root(), &to_predictors, variance, workers)?;
                for &k in &all {
                    workers.check()?;
                    for (i, &row) in fitted.rows.iter().enumerate() {
                        let residual = stage.hazard.missed[row] - own.risk[row];
                        sensitivity.by_row[(row, k)] += passage.to_residuals[(i, k)] * residual;
                    }
                }
            }
        }
        Ok(())
    }
}
