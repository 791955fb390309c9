//! The order of the regressions, and one imputation's way through them.

use super::step::{Remarks, Source, Step};
use super::table::{Cell, Table, Variable};
use numeric::streams::Stream;
use numeric::{Result, Workers};
use std::borrow::Cow;

#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub source: Source,
    /// Rounds of chained equations after the forward pass; none for sequential regression.
    pub iterations: usize,
    /// On each row, what is added to the linear predictor of an imputed outcome.
    pub shift: Option<&'a [f64]>,
    /// Whether the shifted outcomes of dropouts feed the imputation of their later ones.
    pub carry: bool,
}

/// One imputation.
pub struct Imputation {
    /// For each variable, the values of its `missing` subjects.
    pub values: Vec<Vec<f64>>,
    /// The mean imputed value of each variable in `Plan::traced`, for one round after another.
    pub trace: Vec<f64>,
    pub remarks: Vec<Remarks>,
}

/// Three passes, of which the last two may be empty:
///
/// 1. forward in time, each variable on those that are complete by then;
/// 2. rounds of chained equations, each variable on all others;
/// 3. after those, forward again over the outcomes after dropout, where shifts are carried.
///    It runs without a shift too, so that a shift of zero changes nothing.
///
/// Chained equations need a value in every cell, so they also draw stand-ins outside follow-up.
/// These serve as predictors only.
pub struct Plan<'a> {
    table: &'a Table,
    settings: Settings<'a>,
    forward: Vec<Step<'a>>,
    round: Vec<Step<'a>>,
    closing: Vec<Step<'a>>,
}

impl<'a> Plan<'a> {
    pub fn new(table: &'a Table, settings: Settings<'a>, workers: &Workers) -> Result<Self> {
        let chained = settings.iterations > 0;
        let mut plan = Self { table, settings, forward: vec![], round: vec![], closing: vec![] };
        let (start, all) = (plan.start(), 0..table.variables.len());
        for (index, variable) in table.variables.iter().enumerate() {
            workers.check()?;
            let outside = (0..table.subjects).filter(|&i| variable.cells[i] == Cell::Outside);
            let stand_ins = outside.take_while(|_| chained);
            let recipients: Vec<usize> =
                variable.missing.iter().copied().chain(stand_ins).collect();
            let step = |is_given: &dyn Fn(usize) -> bool, recipients: &[usize]| {
                let given: Vec<usize> =
                    all.clone().filter(|&v| v != index && is_given(v)).collect();
                let step =
                    || Step::new(table, index, &given, recipients.into(), settings.source, &start);
                (!recipients.is_empty()).then(step)
            };
            let is_ready = |v: usize| is_ready(&table.variables[v], v < index, chained, variable);
            plan.forward.extend(step(&is_ready, &recipients));
            if chained {
                plan.round.extend(step(&|_| true, &recipients));
            }
            if chained && variable.response == 0 {
                let is_given = |v: usize| v < index || table.variables[v].response > 0;
                plan.closing.extend(step(&is_given, &dropouts(table, index)));
            }
        }
        Ok(plan)
    }

    fn start(&self) -> Vec<Cow<'a, [f64]>> {
        self.table.columns.iter().map(|column| Cow::Borrowed(&column.values[..])).collect()
    }

    /// A rough cost of one imputation.
    pub fn nanoseconds(&self) -> f64 {
        let cost = |steps: &[Step]| steps.iter().map(Step::nanoseconds).sum::<f64>();
        let rounds = self.settings.iterations as f64 * cost(&self.round);
        cost(&self.forward) + rounds + cost(&self.closing)
    }

    /// The variables whose imputed values are followed over the rounds.
    pub fn traced(&self) -> impl Iterator<Item = usize> {
        self.round.iter().filter(|step| !step.variable.missing.is_empty()).map(|step| step.index)
    }

    pub fn impute(&self, stream: Stream, remarks: bool, workers: &Workers) -> Result<Imputation> {
        let (chained, variables) = (self.settings.iterations > 0, self.table.variables.len());
        let (values, means) = (vec![vec![]; variables], vec![0.0; variables]);
        let mut chain = Chain { plan: self, filled: self.start(), values, means, stream, workers };
        chain.pass(&self.forward, &mut vec![vec![]; variables], self.settings.carry && !chained)?;
        let (mut memory, mut trace) = (vec![vec![]; variables], Vec::new());
        for _ in 0..self.settings.iterations {
            chain.pass(&self.round, &mut memory, false)?;
            trace.extend(self.traced().map(|index| chain.means[index]));
        }
        let decisive = if chained { &self.round } else { &self.forward };
        let remarked = decisive.iter().filter(|step| remarks && !step.variable.missing.is_empty());
        let remarks = remarked.map(|step| step.remarks(&chain.filled)).collect();
        chain.pass(&self.closing, &mut vec![vec![]; variables], self.settings.carry)?;
        Ok(Imputation { values: chain.values, trace, remarks })
    }
}

/// Whether, in the forward pass, `predictor` has a value for everyone who has a cell of `target`.
fn is_ready(predictor: &Variable, earlier: bool, chained: bool, target: &Variable) -> bool {
    let has_value = |cell: Cell| match cell {
        Cell::Observed => true,
        Cell::Missing => earlier,
        Cell::Outside => earlier && chained,
    };
    let mut cells = predictor.cells.iter().zip(&target.cells);
    cells.all(|(&cell, &wanted)| has_value(cell) || (wanted == Cell::Outside && !chained))
}

/// The subjects who miss the outcome variable `index` and every later one.
fn dropouts(table: &Table, index: usize) -> Vec<usize> {
    let later = table.variables[index..].iter().filter(|variable| variable.response == 0);
    let never_returns =
        |&i: &usize| later.clone().all(|outcome| outcome.cells[i] != Cell::Observed);
    table.variables[index].missing.iter().copied().filter(never_returns).collect()
}

struct Chain<'a> {
    plan: &'a Plan<'a>,
    filled: Vec<Cow<'a, [f64]>>,
    values: Vec<Vec<f64>>,
    /// Each variable's mean imputed value, before any shift.
    means: Vec<f64>,
    stream: Stream,
    workers: &'a Workers,
}

impl Chain<'_> {
    fn pass(&mut self, steps: &[Step], memory: &mut [Vec<f64>], carry: bool) -> Result<()> {
        for step in steps {
            self.workers.check()?;
            let memory = &mut memory[step.index];
            let draws = step.draw(&self.filled, memory, &mut self.stream, self.workers)?;
            let mut values: Vec<f64> =
                (0..step.recipients.len()).map(|k| draws.value(k, 0.0)).collect();
            let (variable, kept) = (step.variable, &mut self.values[step.index]);
            let shift = self.plan.settings.shift.filter(|_| variable.response == 0);
            kept.resize(variable.missing.len(), 0.0);
            // The recipients begin with some or all of the missing subjects, in their order.
            let (mut next, mut total) = (0, 0.0);
            for (k, subject) in variable.missing.iter().enumerate() {
                if step.recipients.get(next) == Some(subject) {
                    let shifted =
                        shift.map(|shift| draws.value(next, shift[variable.missing_rows[k]]));
                    kept[k] = shifted.unwrap_or(values[next]);
                    total += values[next];
                    if carry {
                        values[next] = kept[k];
                    }
                    next += 1;
                }
            }
            self.means[step.index] = total / next.max(1) as f64;
            self.fill(step, &values);
        }
        Ok(())
    }

    fn fill(&mut self, step: &Step, values: &[f64]) {
        for (k, j) in step.variable.columns.clone().enumerate() {
            let column = self.filled[j].to_mut();
            for (&subject, &value) in step.recipients.iter().zip(values) {
                column[subject] = step.variable.code(value, k);
            }
        }
    }
}
