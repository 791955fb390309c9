//! Weighted estimating equations, plain and doubly robust, with standard errors that allow for
//! every model fitted on the way.
//!
//! All the fits together solve one stacked estimating equation. A subject's influence on the
//! estimate is its own term in the last equation, plus, for each earlier fit, its score there
//! times the derivative of the estimate in that fit's total score.

use super::augment::Augmentation;
use super::weights::{Stage, Weights, weights};
use super::{gather, pick};
use crate::gee::{self, Model, mean_slope_variance};
use numeric::lanes::add_scaled;
use numeric::{Matrix, Result, Workers};

pub struct Problem<'a> {
    /// The analysis, under independence, with a row for every visit that should have been seen.
    pub model: Model<'a>,
    pub stages: Vec<Stage<'a>>,
    pub longest_gap: usize,
    /// The columns of the stages' `x` that are known at every visit, attended or not.
    pub predictors_ahead: Vec<usize>,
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

/// Turns derivatives in the predictors x'b of a fit with a canonical link into derivatives in its
/// responses: X I^-1 X' `to_predictors`, where I^-1 = `root` `root`'.
pub fn through_fit(x: &Matrix, root: &Matrix, to_predictors: &Matrix) -> Matrix {
    x.times(&root.times(&root.cross(&x.cross(to_predictors))))
}

impl Problem<'_> {
    pub fn solve(&self, workers: &Workers) -> Result<Estimate> {
        let weights = weights(self.model.subjects, &self.stages, self.longest_gap, workers)?;
        let weighted = Model { weights: Some(&weights.total), ..self.model };
        let mut fit = weighted.fit(&gee::Options::default(), workers)?;
        let mut sensitivity;
        if self.doubly_robust {
            let augmentation = Augmentation::new(self, &weights, self.predictor(&fit), workers)?;
            let options = gee::Options { start: Some(&fit.coefficients), small_sample: false };
            fit = Model { values: &augmentation.pseudo_outcomes, ..self.model }
                .fit(&options, workers)?;
            sensitivity = self.sensitivity(&fit);
            augmentation.differentiate(&mut sensitivity, workers)?;
        } else {
            sensitivity = self.sensitivity(&fit);
            self.differentiate_plain(&fit, &weights, &mut sensitivity);
        }
        self.add_hazard_scores(&weights, &mut sensitivity);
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

    fn sensitivity(&self, fit: &gee::Fit) -> Sensitivity {
        let mut to_outcomes = self.model.x.times(fit.root.view()).times(&fit.root.transpose());
        for (row, eta) in self.predictor(fit).into_iter().enumerate() {
            let [_, slope, variance] = mean_slope_variance(self.model.family, eta);
            (0..to_outcomes.cols).for_each(|k| to_outcomes[(row, k)] *= slope / variance);
        }
        let by_row = Matrix::zeros(to_outcomes.rows, to_outcomes.cols);
        Sensitivity { to_outcomes, to_log_odds: vec![by_row.clone(); self.stages.len()], by_row }
    }

    /// A row's log odds raise, in proportion to its risk, its own weight and, at a gate, all later ones.
    fn differentiate_plain(
        &self,
        fit: &gee::Fit,
        weights: &Weights,
        sensitivity: &mut Sensitivity,
    ) {
        let mean = |eta| mean_slope_variance(self.model.family, eta)[0];
        let means: Vec<f64> = self.predictor(fit).into_iter().map(mean).collect();
        for k in 0..fit.coefficients.len() {
            for rows in self.model.subjects.iter() {
                let mut later = 0.0;
                for row in rows.rev().filter(|&row| weights.total[row] > 0.0) {
                    let residual = weights.total[row] * (self.model.values[row] - means[row]);
                    let own = sensitivity.to_outcomes[(row, k)] * residual;
                    let affected = if weights.is_gate[row] { own + later } else { own };
                    for (stage, target) in weights.stages.iter().zip(&mut sensitivity.to_log_odds) {
                        target[(row, k)] = stage.risk[row] * affected;
                    }
                    later += own;
                }
            }
        }
    }

    fn add_hazard_scores(&self, weights: &Weights, sensitivity: &mut Sensitivity) {
        let all: Vec<usize> = (0..sensitivity.by_row.cols).collect();
        for (index, (stage, own)) in self.stages.iter().zip(&weights.stages).enumerate() {
            for (group, fitted) in stage.groups.iter().zip(&own.fits) {
                let Some(fitted) = fitted else { continue };
                let x = gather(&pick(stage.hazard.x, &group.columns), &fitted.rows);
                let to_predictors = sensitivity.to_log_odds[index].select(&fitted.rows, &all);
                let to_misses = through_fit(&x, &fitted.fit.root, &to_predictors);
                for (i, &row) in fitted.rows.iter().enumerate() {
                    let residual = stage.hazard.missed[row] - own.risk[row];
                    all.iter().for_each(|&k| {
                        sensitivity.by_row[(row, k)] += to_misses[(i, k)] * residual
                    });
                }
            }
        }
    }
}
