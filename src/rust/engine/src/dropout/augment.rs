//! Doubly robust pseudo-outcomes, by sequential regression (Bang and Robins 2005).
//!
//! An outcome is seen only if its subject passes a chain of hurdles: each stage of the earlier
//! gates and of its own visit. Going back along the chain, m is the regression, among those who
//! passed, of the next hurdle's m (at first, of the outcome) on what was known before the hurdle,
//! and the pseudo-outcome P becomes m + passed / (1 - risk) * (P - m). It has the outcome's mean
//! if either all the risks or all the regressions are right.

use super::predictors::Predictors;
use super::weighting::{Passage, Problem, Sensitivity};
use super::weights::Weights;
use super::{pick, row_squares};
use crate::family::Family;
use crate::gee::mean_slope_variance;
use crate::regression::{Ending, Fit, Options, Penalty, Regression, check_if_long};
use numeric::basis::Basis;
use numeric::{Failure, Matrix, Result, Workers};
use std::ops::Range;

/// The visits' regressions are pooled until this many rows have passed.
const FEWEST_PASSES: usize = 80;
/// With fewer passes than this for each coefficient, a regression is shrunk.
const PASSES_PER_COEFFICIENT: usize = 5;
const SHRINKAGE: Penalty = Penalty::Ridge { slopes: 2.0, intercepts: 0.5 };
/// Each pair of an outcome and an earlier gate takes 32 bytes.
const MOST_PAIRS: usize = 50_000_000;

/// One regression: of the outcomes `depth` rows ahead, on what is known at the hurdles.
struct Step {
    stage: usize,
    depth: usize,
    hurdles: Vec<usize>,
    /// The predictors that were kept, and the fit's root for them.
    kept: Vec<usize>,
    root: Matrix,
    /// The fitted values, on the scale of the link.
    eta: Vec<f64>,
    /// The response less its mean, and P less that mean; zero where the hurdle was not passed.
    residuals: Vec<f64>,
    excesses: Vec<f64>,
}

pub struct Augmentation<'a> {
    problem: &'a Problem<'a>,
    weights: &'a Weights,
    predictors: Predictors<'a>,
    /// The regressions' family, which has a canonical link.
    family: Family,
    /// The plainly weighted fit's predictor on that link: what a sparse regression is shrunk to.
    base: Vec<f64>,
    steps: Vec<Step>,
    /// Each outcome's latest m.
    responses: Vec<f64>,
    pub pseudo_outcomes: Vec<f64>,
}

impl<'a> Augmentation<'a> {
    /// Refuses with "too_many_pairs".
    pub fn new(
        problem: &'a Problem,
        weights: &'a Weights,
        mut base: Vec<f64>,
        workers: &Workers,
    ) -> Result<Self> {
        let (model, mut family) = (&problem.model, problem.model.family);
        if family == Family::Probit {
            let log_mean = |eta: f64| mean_slope_variance(Family::Probit, eta)[0].ln();
            base.iter_mut().for_each(|eta| *eta = log_mean(*eta) - log_mean(-*eta));
            family = Family::Logit;
        }
        // Each row, with the number of its subject's rows that follow it.
        let ahead = |rows: Range<usize>| rows.clone().zip((0..rows.len()).rev());
        let mut rows: Vec<(usize, usize)> = model.subjects.iter().flat_map(ahead).collect();
        let pairs =
            rows.iter().filter(|(row, _)| weights.stages[0].is_gate[*row]).map(|(_, ahead)| ahead);
        if pairs.sum::<usize>() * problem.stages.len() > MOST_PAIRS {
            return Err(Failure::because("too_many_pairs"));
        }
        rows.sort_by_key(|(row, _)| model.visits[*row]);
        let predictors = Predictors::new(problem, rows.iter().map(|(row, _)| *row), workers)?;
        let (responses, pseudo_outcomes) = (model.values.to_vec(), model.values.to_vec());
        let steps = Vec::new();
        let mut this =
            Self { problem, weights, predictors, family, base, steps, responses, pseudo_outcomes };
        let mut depth = 0;
        while !rows.is_empty() {
            for stage in (0..problem.stages.len()).rev() {
                this.step_back(stage, depth, rows.iter().map(|(row, _)| *row), workers)?;
            }
            depth += 1;
            rows.retain(|&(row, ahead)| weights.stages[0].is_gate[row] && ahead >= depth);
        }
        Ok(this)
    }

    fn step_back(
        &mut self,
        stage: usize,
        depth: usize,
        rows: impl Iterator<Item = usize>,
        workers: &Workers,
    ) -> Result<()> {
        let own = &self.weights.stages[stage];
        let is_hurdle = |&row: &usize| {
            (depth == 0 || own.is_gate[row]) && own.arriving[row] > 0.0 && own.risk[row] > 0.0
        };
        let hurdles: Vec<usize> = rows.filter(is_hurdle).collect();
        let (pools, cost) =
            (pool(&hurdles, self.problem.model.visits, &own.factor), 500.0 * hurdles.len() as f64);
        let regress = |hurdles| self.regress(stage, depth, hurdles, &workers.serial());
        for mut step in workers.map_items(pools, cost, regress)? {
            for (&row, &eta) in step.hurdles.iter().zip(&step.eta) {
                let [mean, ..] = mean_slope_variance(self.family, eta);
                let (factor, target) = (own.factor[row], row + depth);
                let beyond = |value: f64| if factor > 0.0 { value - mean } else { 0.0 };
                let excess = beyond(self.pseudo_outcomes[target]);
                step.residuals.push(beyond(self.responses[target]));
                step.excesses.push(excess);
                (self.responses[target], self.pseudo_outcomes[target]) =
                    (mean, mean + factor * excess);
            }
            self.steps.push(step);
        }
        Ok(())
    }

    fn regress(
        &self,
        stage: usize,
        depth: usize,
        hurdles: Vec<usize>,
        workers: &Workers,
    ) -> Result<Step> {
        let all: Vec<usize> = (0..self.predictors.count(stage)).collect();
        let x = self.predictors.design(stage, depth, &all, &hurdles);
        let at_targets =
            |values: &[f64]| hurdles.iter().map(|row| values[row + depth]).collect::<Vec<_>>();
        let (mut values, mut eta) = (at_targets(&self.responses), at_targets(&self.base));
        let factor = &self.weights.stages[stage].factor;
        let (mut rows, fallen): (Vec<usize>, Vec<usize>) =
            (0..hurdles.len()).partition(|&i| factor[hurdles[i]] > 0.0);
        let (mut kept, mut root) = (vec![], Matrix::default());
        if !rows.is_empty() {
            let mut fit = self.fit(&x, &rows, &values, &eta, workers)?;
            let remote = self.remote(stage, &x, (&rows, &fallen), &fit.root, &eta, workers)?;
            if !remote.is_empty() {
                remote
                    .iter()
                    .for_each(|&i| values[i] = mean_slope_variance(self.family, eta[i])[0]);
                rows.extend(remote);
                fit = self.fit(&x, &rows, &values, &eta, workers)?;
            }
            numeric::lanes::add_scaled(&mut eta, 1.0, &x.apply(&fit.coefficients));
            (root, kept) = (fit.kept_root(), fit.kept);
        }
        Ok(Step { stage, depth, hurdles, kept, root, eta, residuals: vec![], excesses: vec![] })
    }

    fn fit(
        &self,
        x: &Matrix,
        rows: &[usize],
        values: &[f64],
        base: &[f64],
        workers: &Workers,
    ) -> Result<Fit> {
        let columns = x.view().columns();
        let plain = Regression::new(self.family, &columns, rows, values);
        let model = Regression { offset: Some(base), ..plain };
        let sound = |fit: &Fit| {
            fit.ending == Ending::Converged && rows.len() >= PASSES_PER_COEFFICIENT * fit.kept.len()
        };
        // With fewer rows than columns the plain fit may be refused; the ridge never is.
        match model.fit(&Options::default(), workers) {
            Ok(fit) if sound(&fit) => Ok(fit),
            _ => model.fit(&Options { penalty: SHRINKAGE, ..Options::default() }, workers),
        }
    }

    /// Those of the `fallen` rows that lie so far from those that `passed` that the fit predicts
    /// them less precisely than one observation would. Each then joins the data, at its `base`,
    /// which stops extrapolation. Extreme `drivers` do not make a row remote: to extrapolate in
    /// those is the correction itself.
    fn remote(
        &self,
        stage: usize,
        x: &Matrix,
        (passed, fallen): (&[usize], &[usize]),
        root: &Matrix,
        base: &[f64],
        workers: &Workers,
    ) -> Result<Vec<usize>> {
        let spread = |rows: &[usize], columns: &[usize], root: &Matrix| {
            row_squares(&x.select(rows, columns).times(root))
        };
        let overall = spread(fallen, &Vec::from_iter(0..x.cols), root);
        let is_far = |&(&row, spread): &(&usize, f64)| {
            spread * mean_slope_variance(self.family, base[row])[2] > 1.0
        };
        let far: Vec<usize> =
            fallen.iter().zip(overall).filter(is_far).map(|(&row, _)| row).collect();
        if far.is_empty() {
            return Ok(far);
        }
        // The last columns of an orthonormal basis hold what the other predictors add to the drivers.
        let (drivers, others) = self.predictors.drivers_and_others(stage);
        let columns = [&drivers[..], &others].concat();
        let Basis { kept, transform, .. } = Basis::of(&pick(x.view(), &columns), passed, workers)?;
        let added = Vec::from_iter(kept.partition_point(|&j| j < drivers.len())..kept.len());
        let own = spread(&far, &columns, &transform.select(&Vec::from_iter(0..x.cols), &added));
        Ok(far
            .into_iter()
            .zip(own)
            .filter(|&(_, own)| own > passed.len() as f64)
            .map(|(row, _)| row)
            .collect())
    }

    /// Differentiates the estimate through the chain, in the reverse order of its making. Adds what
    /// each regression's estimation contributes, and the derivatives in the hurdles' log odds.
    pub fn differentiate(&self, sensitivity: &mut Sensitivity, workers: &Workers) -> Result<()> {
        let size = sensitivity.to_outcomes.cols;
        // The derivative in each outcome's m, by way of the regression that takes it as response.
        let mut as_response = Matrix::zeros(self.base.len(), size);
        for step in self.steps.iter().rev() {
            workers.check()?;
            self.differentiate_step(step, &mut as_response, sensitivity, workers)?;
        }
        Ok(())
    }

    fn differentiate_step(
        &self,
        step: &Step,
        as_response: &mut Matrix,
        sensitivity: &mut Sensitivity,
        workers: &Workers,
    ) -> Result<()> {
        let Step { stage, depth, hurdles, kept, root, .. } = step;
        let (own, size) = (&self.weights.stages[*stage], as_response.cols);
        let slopes =
            Vec::from_iter(step.eta.iter().map(|&eta| mean_slope_variance(self.family, eta)[1]));
        // The weight of m in the pseudo-outcome, and the latter's derivative in the log odds.
        let shares = |(&row, excess): (&usize, &f64)| {
            let (arriving, factor) = (own.arriving[row], own.factor[row]);
            (arriving * (1.0 - factor), arriving * factor * own.risk[row] * excess)
        };
        let (direct, reach): (Vec<f64>, Vec<f64>) =
            hurdles.iter().zip(&step.excesses).map(shares).unzip();
        let to_predictors = Matrix::from_fn(hurdles.len(), size, |i, k| {
            let target = (hurdles[i] + depth, k);
            (sensitivity.to_outcomes[target] * direct[i] + as_response[target]) * slopes[i]
        });
        let x = |part: Range<usize>| self.predictors.design(*stage, *depth, kept, &hurdles[part]);
        let passage = Passage::new(x, root, &to_predictors, |i| slopes[i], workers)?;
        for k in 0..size {
            check_if_long(hurdles.len(), workers)?;
            for (i, &row) in hurdles.iter().enumerate() {
                let target = (row + depth, k);
                as_response[target] = passage.to_responses[(i, k)];
                sensitivity.by_row[(row, k)] += passage.to_residuals[(i, k)] * step.residuals[i];
                sensitivity.to_log_odds[*stage][(row, k)] +=
                    sensitivity.to_outcomes[target] * reach[i];
            }
        }
        Ok(())
    }
}

/// Splits `hurdles`, which are sorted by visit, into runs of whole visits with enough passes.
fn pool(hurdles: &[usize], visits: &[usize], factor: &[f64]) -> Vec<Vec<usize>> {
    let (mut pools, mut open, mut passes) = (Vec::<Vec<usize>>::new(), Vec::new(), 0);
    for visit in hurdles.chunk_by(|&a, &b| visits[a] == visits[b]) {
        open.extend_from_slice(visit);
        passes += visit.iter().filter(|&&row| factor[row] > 0.0).count();
        if passes >= FEWEST_PASSES {
            pools.push(std::mem::take(&mut open));
            passes = 0;
        }
    }
    match pools.last_mut() {
        Some(last) => last.append(&mut open),
        None if !open.is_empty() => pools.push(open),
        None => {}
    }
    pools
}
