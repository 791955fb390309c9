//! The predictors of the outcome's regressions.
//!
//! Each regression reads a few visits of every subject, so the columns are copied in the order of
//! the visits, where those rows lie together.

use super::weighting::Problem;
use numeric::{Matrix, Result, Workers};

pub struct Predictors<'a> {
    problem: &'a Problem<'a>,
    /// The columns of the stages' `x`; empty where no regression uses one.
    columns: Vec<Vec<f64>>,
    /// Where each row stands in them.
    places: Vec<usize>,
}

impl<'a> Predictors<'a> {
    /// `by_visit` lists all the rows.
    pub fn new(problem: &'a Problem, by_visit: &[Vec<usize>], workers: &Workers) -> Result<Self> {
        let (x, mut places) = (problem.stages[0].hazard.x, vec![0; problem.model.values.len()]);
        by_visit.iter().flatten().enumerate().for_each(|(place, &row)| places[row] = place);
        let known = || problem.stages.iter().flat_map(|stage| &stage.predictors);
        let columns = workers.map(x.len(), (4 * x.len() * places.len()) as f64, |j| {
            let is_used = known().chain(&problem.predictors_ahead).any(|&used| used == j);
            let mut copy = vec![0.0; if is_used { places.len() } else { 0 }];
            let rows = places.iter().zip(x[j]).take(copy.len());
            rows.for_each(|(&place, &value)| copy[place] = value);
            Ok(copy)
        })?;
        Ok(Self { problem, columns, places })
    }

    /// A stage's own predictors come first, then those of the outcome's row.
    pub fn count(&self, stage: usize) -> usize {
        self.problem.stages[stage].predictors.len() + self.problem.predictors_ahead.len()
    }

    /// The predictors that are among the problem's `drivers`, and the others.
    pub fn drivers_and_others(&self, stage: usize) -> (Vec<usize>, Vec<usize>) {
        let own = &self.problem.stages[stage].predictors;
        let drives = |&j: &usize| own.get(j).is_some_and(|j| self.problem.drivers.contains(j));
        (0..self.count(stage)).partition(drives)
    }

    /// The `chosen` predictors, at `hurdles`, of the outcomes that are `depth` rows ahead.
    pub fn design(
        &self,
        stage: usize,
        depth: usize,
        chosen: &[usize],
        hurdles: &[usize],
    ) -> Matrix {
        let known = &self.problem.stages[stage].predictors;
        let places = |depth| Vec::from_iter(hurdles.iter().map(|row| self.places[row + depth]));
        let (here, ahead) = (places(0), places(depth));
        let mut values = Vec::with_capacity(hurdles.len() * chosen.len());
        for &j in chosen {
            let (column, places) = match j.checked_sub(known.len()) {
                None => (&self.columns[known[j]], &here),
                Some(j) => (&self.columns[self.problem.predictors_ahead[j]], &ahead),
            };
            values.extend(places.iter().map(|&place| column[place]));
        }
        Matrix { rows: hurdles.len(), cols: chosen.len(), values }
    }
}
