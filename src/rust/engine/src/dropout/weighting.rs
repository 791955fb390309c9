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
use numeric::lanes::add_scaled;
use numeric::{Matrix, Result, Workers};

pub struct Problem<'a> {
    /// The analysis, under independence, with a row for every visit that should have been seen.
    pub model: Model<'a>,
    pub stages: Vec<Stage<'a>>,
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
    pub fn new(
        x: &Matrix,
        root: &Matrix,
        to_predictors: &Matrix,
        variance: impl Fn(usize) -> f64,
    ) -> Self {
        let unit = x.times(root);
        let spread = row_squares(&unit);
        let to_responses = unit.times(&unit.cross(to_predictors));
        let to_residuals = Matrix::from_fn(x.rows, to_predictors.cols, |i, k| {
            let leverage = (spread[i] * variance(i)).min(MOST_LEVERAGE);
            (to_responses[(i, k)] - spread[i] * to_predictors[(i, k)]) / (1.0 - leverage)
        });
        Self { to_responses, to_residuals }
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
    }

    fn add_hazard_scores(&self, weights: &Weights, sensitivity: &mut Sensitivity) {
        let all: Vec<usize> = (0..sensitivity.by_row.cols).collect();
        for (index, (stage, own)) in self.stages.iter().zip(&weights.stages).enumerate() {
            for (group, fitted) in stage.groups.iter().zip(&own.fits) {
                let Some(fitted) = fitted else { continue };
                let x = gather(&pick(stage.hazard.x, &group.columns), &fitted.rows);
                let to_predictors = sensitivity.to_log_odds[index].select(&fitted.rows, &all);
                let risk = |i: usize| own.risk[fitted.rows[i]];
                let passage = Passage::new(&x, &fitted.fit.root, &to_predictors, |i| {
                    risk(i) * (1.0 - risk(i))
                });
                for (i, &row) in fitted.rows.iter().enumerate() {
                    let residual = stage.hazard.missed[row] - own.risk[row];
                    all.iter().for_each(|&k| {
                        sensitivity.by_row[(row, k)] += passage.to_residuals[(i, k)] * residual
                    });
                }
            }
        }
    }
}
