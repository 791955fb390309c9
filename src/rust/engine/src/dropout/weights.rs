//! Inverse-probability weights for any pattern of missed visits.
//!
//! A subject may miss `longest_gap` visits in a row and still count. The visit after such a gap is
//! a gate: whoever misses it is censored, and whoever attends stands for them from then on. An
//! outcome's weight is the inverse of the chance of passing its own visit and every earlier gate.
//! With no gap allowed, every visit is a gate and these are the weights of Robins, Rotnitzky and
//! Zhao (1995) for monotone dropout.

use super::hazard::{Group, GroupFit, Hazard};
use super::pick;
use crate::regression::{logistic, predictor};
use crate::subjects::Subjects;
use numeric::{Result, Workers};

/// One thing that must be seen at a visit. The last stage is the outcome; an earlier one is an
/// auxiliary without which the outcome is never seen.
pub struct Stage<'a> {
    /// `missed` is NaN on the rows that fell at an earlier stage.
    pub hazard: Hazard<'a>,
    pub groups: Vec<Group>,
    /// The columns of `hazard.x`, known before this stage, that predict outcomes.
    pub predictors: Vec<usize>,
}

pub struct StageWeights {
    pub fits: Vec<Option<GroupFit>>,
    /// Each row's chance of a miss.
    pub risk: Vec<f64>,
    /// 1 / (1 - risk) where the stage was passed, else zero.
    pub factor: Vec<f64>,
    /// The weight with which each row arrives at this stage; zero if it does not.
    pub arriving: Vec<f64>,
}

pub struct Weights {
    pub stages: Vec<StageWeights>,
    pub is_gate: Vec<bool>,
    /// Each outcome's weight; zero if it is missing or censored.
    pub total: Vec<f64>,
}

impl Stage<'_> {
    fn weights(&self, workers: &Workers) -> Result<StageWeights> {
        let missed = self.hazard.missed;
        let fits = self
            .groups
            .iter()
            .map(|group| self.hazard.fit(group, workers))
            .collect::<Result<Vec<_>>>()?;
        let mut risk = missed.to_vec();
        let mut factor: Vec<f64> = missed.iter().map(|&missed| f64::from(missed == 0.0)).collect();
        for (group, fitted) in self.groups.iter().zip(&fits) {
            let Some(GroupFit { rows, fit, .. }) = fitted else { continue };
            let columns = pick(self.hazard.x, &group.columns);
            for (&row, eta) in rows.iter().zip(predictor(&columns, rows, &fit.coefficients)) {
                let (miss, pass) = logistic(eta);
                (risk[row], factor[row]) = (miss, factor[row] / pass);
            }
        }
        Ok(StageWeights { fits, risk, factor, arriving: vec![0.0; missed.len()] })
    }
}

pub fn weights(
    subjects: &Subjects,
    stages: &[Stage],
    longest_gap: usize,
    workers: &Workers,
) -> Result<Weights> {
    let mut stages =
        stages.iter().map(|stage| stage.weights(workers)).collect::<Result<Vec<_>>>()?;
    let (mut is_gate, mut total) =
        (vec![false; subjects.total_rows()], vec![0.0; subjects.total_rows()]);
    for rows in subjects.iter() {
        let (mut carried, mut run) = (1.0, 0);
        for row in rows {
            let mut weight = carried;
            for stage in &mut stages {
                stage.arriving[row] = weight;
                weight *= stage.factor[row];
            }
            (total[row], is_gate[row]) = (weight, carried > 0.0 && run == longest_gap);
            if is_gate[row] {
                carried = weight;
            }
            run = if weight > 0.0 { 0 } else { run + 1 };
        }
    }
    Ok(Weights { stages, is_gate, total })
}
