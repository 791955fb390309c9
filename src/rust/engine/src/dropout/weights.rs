//! Inverse-probability weights for any pattern of missed visits.
//!
//! A subject may miss `longest_gap` visits in a row and still count. The visit after such a gap is
//! a gate: whoever misses it is censored, and whoever attends stands for them from then on. An
//! outcome's weight is the inverse of the chance of passing its own visit and every earlier gate.
//! With no gap allowed, every visit is a gate and these are the weights of Robins, Rotnitzky and
//! Zhao (1995) for monotone dropout.

use super::hazard::{Group, GroupFit, Hazard};
use super::pick;
use crate::regression::{CHUNK_ROWS, logistic, predictor};
use crate::subjects::Subjects;
use numeric::{Result, Workers};

/// One thing that must happen at a visit. The last stage is that the outcome is seen; an earlier
/// one is that anything is. Each has its own gates, and a gate of one is a gate of those before it.
pub struct Stage<'a> {
    /// `missed` is NaN on the rows that fell at an earlier stage.
    pub hazard: Hazard<'a>,
    pub groups: Vec<Group>,
    pub longest_gap: usize,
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
    pub is_gate: Vec<bool>,
}

pub struct Weights {
    pub stages: Vec<StageWeights>,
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
            let cost = (rows.len() * columns.len()) as f64;
            let chances = workers.map_items(rows.chunks(CHUNK_ROWS), cost, |rows| {
                let predictors = predictor(&columns, rows, &fit.coefficients);
                Ok(predictors.into_iter().map(logistic).collect::<Vec<_>>())
            })?;
            for (&row, (miss, pass)) in rows.iter().zip(chances.into_iter().flatten()) {
                (risk[row], factor[row]) = (miss, factor[row] / pass);
            }
        }
        let (arriving, is_gate) = (vec![0.0; missed.len()], vec![false; missed.len()]);
        Ok(StageWeights { fits, risk, factor, arriving, is_gate })
    }
}

pub fn weights(subjects: &Subjects, stages: &[Stage], workers: &Workers) -> Result<Weights> {
    let mut fitted =
        stages.iter().map(|stage| stage.weights(workers)).collect::<Result<Vec<_>>>()?;
    let (mut total, mut runs) = (vec![0.0; subjects.total_rows()], vec![0; stages.len()]);
    for rows in subjects.iter() {
        let mut carried = 1.0;
        runs.fill(0);
        for row in rows {
            let last_gate =
                (0..stages.len()).rfind(|&k| carried > 0.0 && runs[k] == stages[k].longest_gap);
            total[row] = carried;
            for (k, stage) in fitted.iter_mut().enumerate() {
                (stage.arriving[row], stage.is_gate[row]) = (total[row], Some(k) <= last_gate);
                total[row] *= stage.factor[row];
                runs[k] = if total[row] > 0.0 { 0 } else { runs[k] + 1 };
                if stage.is_gate[row] {
                    carried = total[row];
                }
            }
        }
    }
    Ok(Weights { stages: fitted, total })
}
