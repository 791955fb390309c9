//! Weighted estimating equations, plain and doubly robust, with standard errors that allow for
//! every model fitted on the way.
//!
//! All the fits together solve one stacked estimating equation. A subject's influence on the
//! estimate is its own term in the last equation, plus, for each earlier fit, its score there
//! times the derivative of the estimate in that fit's total score. Those fits can have many
//! coefficients, so each row's part in them is measured as the jackknife would, by leaving it out.

use super::augment::Augmentation;
use super::hazard::GroupFit;
use super::sensitivity::{Block, Earlier, Sensitivity};
use super::weights::{Stage, Weights, weights};
use super::{gather, pick};
use crate::gee::{self, Model, mean_slope_variance};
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

impl Problem<'_> {
    pub fn solve(&self, workers: &Workers) -> Result<Estimate> {
        let weights = weights(self.model.subjects, &self.stages, workers)?;
        let weighted = Model { weights: Some(&weights.total), ..self.model };
        let plain = weighted.fit(&gee::Options::default(), workers)?;
        let (mut fit, mut sensitivity) = match self.doubly_robust {
            true => self.augment(&plain, &weights, workers)?,
            false => self.differentiate_plain(plain, &weights, workers)?,
        };
        self.pass_back_hazards(&weights, &mut sensitivity, workers)?;
        let by_subject = sensitivity.map(self.model.x.values.len() as f64, workers, |block| {
            Ok(Matrix::from_fn(block.by_row.cols, block.subjects.len(), |k, subject| {
                let rows = self.model.subjects.rows(block.subjects.start + subject);
                rows.map(|row| block.by_row[(row - block.rows.start, k)]).sum()
            }))
        })?;
        let parts = by_subject.iter().flat_map(|block| &block.values);
        fit.influence.values.iter_mut().zip(parts).for_each(|(own, part)| *own += part);
        Ok(Estimate { fit, weights })
    }

    fn predictor(&self, fit: &gee::Fit) -> Vec<f64> {
        let coefficients = numeric::Columns::new(fit.coefficients.len(), 1, &fit.coefficients);
        let mut eta = self.model.x.times(coefficients).values;
        add_scaled(&mut eta, 1.0, self.model.offset.unwrap_or_default());
        eta
    }

    /// The fit to the pseudo-outcomes, passed back through their regressions.
    fn augment(
        &self,
        plain: &gee::Fit,
        weights: &Weights,
        workers: &Workers,
    ) -> Result<(gee::Fit, Sensitivity)> {
        let augmentation = Augmentation::new(self, weights, self.predictor(plain), workers)?;
        let options = gee::Options { start: Some(&plain.coefficients), small_sample: false };
        let model = Model { values: &augmentation.pseudo_outcomes, ..self.model };
        let fit = model.fit(&options, workers)?;
        let mut sensitivity =
            Sensitivity::new(&model, (&fit, &self.predictor(&fit)), self.stages.len(), workers)?;
        augmentation.differentiate(&mut sensitivity, workers)?;
        Ok((fit, sensitivity))
    }

    /// A row's log odds raise, in proportion to its risk, its own weight and, at a gate, all later ones.
    fn differentiate_plain(
        &self,
        fit: gee::Fit,
        weights: &Weights,
        workers: &Workers,
    ) -> Result<(gee::Fit, Sensitivity)> {
        let (model, eta) = (&self.model, self.predictor(&fit));
        let mut sensitivity = Sensitivity::new(model, (&fit, &eta), self.stages.len(), workers)?;
        sensitivity.map(5.0 * model.x.values.len() as f64, workers, |block| {
            for subject in block.subjects.clone() {
                let mut later = vec![0.0; model.x.cols];
                for row in model.subjects.rows(subject).rev() {
                    let (weight, i) = (weights.total[row], row - block.rows.start);
                    let [mean, ..] = mean_slope_variance(model.family, eta[row]);
                    let residual = if weight > 0.0 { model.values[row] - mean } else { 0.0 };
                    for (k, later) in later.iter_mut().enumerate() {
                        let own = block.to_outcomes[(i, k)] * weight * residual;
                        for (stage, target) in weights.stages.iter().zip(&mut block.to_log_odds) {
                            let affected = if stage.is_gate[row] { own + *later } else { own };
                            target[(i, k)] = stage.risk[row] * affected;
                        }
                        *later += own;
                    }
                }
            }
            Ok(())
        })?;
        Ok((fit, sensitivity))
    }

    fn pass_back_hazards(
        &self,
        weights: &Weights,
        sensitivity: &mut Sensitivity,
        workers: &Workers,
    ) -> Result<()> {
        for (index, (stage, own)) in self.stages.iter().zip(&weights.stages).enumerate() {
            for (group, fitted) in stage.groups.iter().zip(&own.fits) {
                let Some(GroupFit { rows, fit, .. }) = fitted else { continue };
                let hazard = FittedHazard {
                    stage: index,
                    columns: pick(&pick(stage.hazard.x, &group.columns), &fit.kept),
                    rows,
                    root: fit.kept_root(),
                    missed: stage.hazard.missed,
                    risk: &own.risk,
                };
                sensitivity.pass_back(&[&hazard], workers)?;
            }
        }
        Ok(())
    }
}

struct FittedHazard<'a> {
    stage: usize,
    columns: Vec<&'a [f64]>,
    rows: &'a [usize],
    root: Matrix,
    missed: &'a [f64],
    risk: &'a [f64],
}

impl Earlier for FittedHazard<'_> {
    fn rows(&self) -> &[usize] {
        self.rows
    }

    fn root(&self) -> &Matrix {
        &self.root
    }

    fn design(&self, part: Range<usize>) -> Matrix {
        gather(&self.columns, &self.rows[part])
    }

    fn to_predictors(&self, part: Range<usize>, block: &Block) -> Matrix {
        let (rows, all) = (&self.rows[part], &block.to_log_odds[self.stage]);
        Matrix::from_fn(rows.len(), all.cols, |i, k| all[(rows[i] - block.rows.start, k)])
    }

    fn residual_and_variance(&self, i: usize) -> (f64, f64) {
        let (missed, risk) = (self.missed[self.rows[i]], self.risk[self.rows[i]]);
        (missed - risk, risk * (1.0 - risk))
    }
}
