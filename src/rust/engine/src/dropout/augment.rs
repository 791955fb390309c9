//! Doubly robust pseudo-outcomes, by sequential regression (Bang and Robins 2005).
//!
//! An outcome is seen only if its subject passes a chain of hurdles: each stage of the earlier
//! gates and of its own visit. Going back along the chain, m is the regression, among those who
//! passed, of the next hurdle's m (at first, of the outcome) on what was known before the hurdle,
//! and the pseudo-outcome P becomes m + passed / (1 - risk) * (P - m). It has the outcome's mean
//! if either all the risks or all the regressions are right.

use super::predictors::Predictors;
use super::sensitivity::{Block, Earlier, Sensitivity};
use super::weighting::Problem;
use super::weights::Weights;
use super::{pick, row_squares};
use crate::family::Family;
use crate::gee::mean_slope_variance;
use crate::panel::Column;
use crate::regression::{Ending, Fit, Options, Penalty, Regression};
use numeric::basis::Basis;
use numeric::{Failure, Matrix, Result, Workers};
use std::ops::Range;

/// The visits' regressions are pooled until this many rows have passed.
const FEWEST_PASSES: usize = 80;
/// With fewer passes than this for each coefficient, a regression is shrunk.
const PASSES_PER_COEFFICIENT: usize = 5;
const SHRINKAGE: Penalty = Penalty::Ridge { slopes: 2.0, intercepts: 0.5 };
/// No sound prediction lies this many times the outcomes' range outside it.
const RUNAWAY: f64 = 1000.0;
/// Each pair of an outcome and an earlier gate takes 32 bytes.
const MOST_PAIRS: usize = 50_000_000;

/// One regression: of the outcomes `depth` rows ahead, on what is known at the hurdles.
struct Step {
    stage: usize,
    depth: usize,
    /// In rising order.
    hurdles: Vec<usize>,
    /// The predictors that were kept, and the fit's root for them.
    kept: Vec<usize>,
    root: Matrix,
    fitted: Vec<Fitted>,
}

/// What a regression found at one hurdle.
struct Fitted {
    /// The derivative of the mean in the predictor.
    slope: f64,
    /// The response less its mean, and P less that mean; zero where the hurdle was not passed.
    residual: f64,
    excess: f64,
}

pub struct Augmentation<'a> {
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
    /// Refuses with "too_many_pairs" or "runaway".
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
        let (mut by_visit, ahead) = arrange(problem);
        let is_gate = &weights.stages[0].is_gate;
        let pairs: usize = ahead.iter().zip(is_gate).map(|(&n, &is)| n * usize::from(is)).sum();
        if pairs * problem.stages.len() > MOST_PAIRS {
            return Err(Failure::because("too_many_pairs"));
        }
        let predictors = Predictors::new(problem, &by_visit, workers)?;
        let (responses, pseudo_outcomes) = (model.values.to_vec(), model.values.to_vec());
        let steps = Vec::new();
        let mut this =
            Self { weights, predictors, family, base, steps, responses, pseudo_outcomes };
        let mut depth = 0;
        while !by_visit.is_empty() {
            let cost = 5.0 * by_visit.iter().map(Vec::len).sum::<usize>() as f64;
            for stage in (0..problem.stages.len()).rev() {
                let hurdles = |rows: &Vec<usize>| Ok(this.hurdles(stage, depth, rows));
                let pools = pool(workers.map_items(&by_visit, cost, hurdles)?);
                this.step_back(stage, depth, &pools, workers)?;
            }
            depth += 1;
            workers.map_items(&mut by_visit, cost, |rows| {
                rows.retain(|&row| is_gate[row] && ahead[row] >= depth);
                Ok(())
            })?;
            by_visit.retain(|rows| !rows.is_empty());
        }
        if this.has_run_away(model.values) { Err(Failure::because("runaway")) } else { Ok(this) }
    }

    /// Each regression takes the last one's predictions as data, so a long chain on few subjects
    /// can multiply their errors without bound.
    fn has_run_away(&self, outcomes: &[f64]) -> bool {
        let [low, high] = Column::Reals(outcomes).range();
        let [least, most] = Column::Reals(&self.responses).range();
        (low - least).max(most - high) > RUNAWAY * (high - low)
    }

    /// The hurdles among `rows`, and how many of them were passed.
    fn hurdles(&self, stage: usize, depth: usize, rows: &[usize]) -> (Vec<usize>, usize) {
        let own = &self.weights.stages[stage];
        let is_hurdle = |&row: &usize| {
            (depth == 0 || own.is_gate[row]) && own.arriving[row] > 0.0 && own.risk[row] > 0.0
        };
        let hurdles: Vec<usize> = rows.iter().copied().filter(is_hurdle).collect();
        let passes = hurdles.iter().filter(|&&row| own.factor[row] > 0.0).count();
        (hurdles, passes)
    }

    fn step_back(
        &mut self,
        stage: usize,
        depth: usize,
        pools: &[Vec<usize>],
        workers: &Workers,
    ) -> Result<()> {
        let cost = 500.0 * pools.iter().map(Vec::len).sum::<usize>() as f64;
        let regress = |k: usize, workers: &Workers| self.regress(stage, depth, &pools[k], workers);
        let found = workers.map_nested(pools.len(), cost, regress)?;
        let latest = [&mut self.responses, &mut self.pseudo_outcomes].into_iter().enumerate();
        workers.map_items(latest, cost / 100.0, |(k, latest)| {
            let changes = found.iter().flat_map(|(step, updates)| step.hurdles.iter().zip(updates));
            changes.for_each(|(&row, update)| latest[row + depth] = update[k]);
            Ok(())
        })?;
        self.steps.extend(found.into_iter().map(|(step, _)| step));
        Ok(())
    }

    /// The step, with the new m and P of each of its outcomes.
    fn regress(
        &self,
        stage: usize,
        depth: usize,
        hurdles: &[usize],
        workers: &Workers,
    ) -> Result<(Step, Vec<[f64; 2]>)> {
        let mut hurdles = hurdles.to_vec();
        hurdles.sort_unstable();
        let all: Vec<usize> = (0..self.predictors.count(stage)).collect();
        let x = self.predictors.design(stage, depth, &all, &hurdles);
        let at =
            |values: &[f64], depth| Vec::from_iter(hurdles.iter().map(|row| values[row + depth]));
        let (mut values, mut eta) = (at(&self.responses, depth), at(&self.base, depth));
        let factors = at(&self.weights.stages[stage].factor, 0);
        let (mut rows, fallen): (Vec<usize>, Vec<usize>) =
            (0..hurdles.len()).partition(|&i| factors[i] > 0.0);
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
        let update = |(i, pseudo_outcome): (usize, f64)| {
            let [mean, slope, _] = mean_slope_variance(self.family, eta[i]);
            let beyond = |value: f64| if factors[i] > 0.0 { value - mean } else { 0.0 };
            let (residual, excess) = (beyond(values[i]), beyond(pseudo_outcome));
            (Fitted { slope, residual, excess }, [mean, mean + factors[i] * excess])
        };
        let (fitted, updates) =
            at(&self.pseudo_outcomes, depth).into_iter().enumerate().map(update).unzip();
        Ok((Step { stage, depth, hurdles, kept, root, fitted }, updates))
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
        let Basis { kept, transform, .. } =
            Basis::of(&pick(&x.view().columns(), &columns), passed, workers)?;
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
        for round in self.steps.chunk_by(|a, b| (a.stage, a.depth) == (b.stage, b.depth)).rev() {
            let steps: Vec<_> = round.iter().map(|step| (self, step)).collect();
            let fits: Vec<_> = steps.iter().map(|step| step as &dyn Earlier).collect();
            sensitivity.pass_back(&fits, workers)?;
        }
        Ok(())
    }
}

impl Earlier for (&Augmentation<'_>, &Step) {
    fn rows(&self) -> &[usize] {
        &self.1.hurdles
    }

    fn root(&self) -> &Matrix {
        &self.1.root
    }

    fn design(&self, part: Range<usize>) -> Matrix {
        let (chain, step) = self;
        chain.predictors.design(step.stage, step.depth, &step.kept, &step.hurdles[part])
    }

    /// m enters the pseudo-outcome directly, and as the next regression's response.
    fn to_predictors(&self, part: Range<usize>, block: &Block) -> Matrix {
        let (chain, step) = self;
        let own = &chain.weights.stages[step.stage];
        let mut result = Matrix::zeros(part.len(), block.by_row.cols);
        for (i, (&row, fitted)) in
            step.hurdles[part.clone()].iter().zip(&step.fitted[part]).enumerate()
        {
            let direct = own.arriving[row] * (1.0 - own.factor[row]);
            for k in 0..result.cols {
                let target = (row + step.depth - block.rows.start, k);
                result[(i, k)] =
                    (block.to_outcomes[target] * direct + block.as_response[target]) * fitted.slope;
            }
        }
        result
    }

    fn residual_and_variance(&self, i: usize) -> (f64, f64) {
        (self.1.fitted[i].residual, self.1.fitted[i].slope)
    }

    /// Also adds the pseudo-outcomes' derivatives in the hurdles' log odds.
    fn receive(&self, part: Range<usize>, to_responses: &Matrix, block: &mut Block) {
        let (chain, step) = self;
        let own = &chain.weights.stages[step.stage];
        for (i, (&row, fitted)) in
            step.hurdles[part.clone()].iter().zip(&step.fitted[part]).enumerate()
        {
            let reach = own.arriving[row] * own.factor[row] * own.risk[row] * fitted.excess;
            let hurdle = row - block.rows.start;
            for k in 0..to_responses.cols {
                let target = (hurdle + step.depth, k);
                block.as_response[target] = to_responses[(i, k)];
                block.to_log_odds[step.stage][(hurdle, k)] += block.to_outcomes[target] * reach;
            }
        }
    }
}

/// The rows of each visit, and for each row the number of its subject's rows that follow it.
fn arrange(problem: &Problem) -> (Vec<Vec<usize>>, Vec<usize>) {
    let visits = problem.model.visits;
    let mut by_visit = vec![Vec::new(); visits.iter().max().map_or(0, |last| last + 1)];
    visits.iter().enumerate().for_each(|(row, &visit)| by_visit[visit].push(row));
    (by_visit, problem.model.subjects.iter().flat_map(|rows| (0..rows.len()).rev()).collect())
}

/// Joins the visits' hurdles, given with their numbers of passes, into runs with enough passes.
fn pool(visits: Vec<(Vec<usize>, usize)>) -> Vec<Vec<usize>> {
    let (mut pools, mut open, mut passes) = (Vec::<Vec<usize>>::new(), Vec::new(), 0);
    for (hurdles, passed) in visits {
        if open.is_empty() {
            open = hurdles
        } else {
            open.extend(hurdles)
        }
        passes += passed;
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
