//! The logistic model for missing a visit (Wang and Hall, section 2.2), and tests of its terms.

use super::pick;
use crate::family::Family;
use crate::regression::{Design, Ending, Fit, Options, Penalty, Regression};
use numeric::{Failure, Result, Workers};

/// Maximum likelihood needs this many of the rarer event, in all and for each slope.
const FEWEST_EVENTS: usize = 20;
const EVENTS_PER_SLOPE: usize = 3;
const ROUGH_ROWS: usize = 25_000;
/// For a small group's weights: a prior standard deviation of 0.5 on each standardised slope.
const SHRINKAGE: Penalty = Penalty::Ridge { slopes: 4.0, intercepts: 0.0 };

#[derive(Clone, Copy)]
pub struct Hazard<'a> {
    pub x: &'a [&'a [f64]],
    /// One where the visit was missed, zero where not.
    pub missed: &'a [f64],
    /// Rows of one period share an intercept among the columns of `x`.
    pub periods: &'a [usize],
}

/// Visits that share one logistic model.
pub struct Group {
    /// In rising order.
    pub rows: Vec<usize>,
    pub columns: Vec<usize>,
    /// How many of the last columns are under test; `None` for a group that only gives weights.
    pub tested: Option<usize>,
    /// Coefficients near the maximum, if any are known.
    pub start: Option<Vec<f64>>,
}

pub struct GroupFit {
    /// The group's rows, less the periods in which nobody or everybody was missed. Their
    /// intercepts are infinite, and they say nothing of the slopes.
    pub rows: Vec<usize>,
    pub fit: Fit,
    pub penalty: Penalty,
}

pub struct Test {
    pub full: GroupFit,
    pub df: usize,
    pub likelihood_ratio: f64,
    pub wald: f64,
    pub score: f64,
}

impl Hazard<'_> {
    fn informative_rows(&self, rows: &[usize]) -> Vec<usize> {
        let periods = rows.iter().map(|&row| self.periods[row] + 1).max().unwrap_or(0);
        let mut occurs = vec![[false; 2]; periods];
        rows.iter().for_each(|&row| occurs[self.periods[row]][self.missed[row] as usize] = true);
        rows.iter().copied().filter(|&row| occurs[self.periods[row]] == [true; 2]).collect()
    }

    /// The group's model, and the null model of its last `held` columns if that is not `None`.
    /// `None` if no row is informative.
    fn fit_with_null(
        &self,
        group: &Group,
        held: Option<usize>,
        workers: &Workers,
    ) -> Result<Option<(GroupFit, Option<Fit>)>> {
        let (rows, columns) = (self.informative_rows(&group.rows), pick(self.x, &group.columns));
        if rows.is_empty() {
            return Ok(None);
        }
        let model = Regression::new(Family::Logit, &columns, &rows, self.missed);
        let design = Design::new(&model, false, workers)?;
        let fit_on = |penalty, held, start: Option<&[f64]>| {
            // Firth's penalty can have several maxima, so its search always starts alike.
            let start = start.filter(|_| penalty == Penalty::None);
            model.fit_on(&design, &Options { start, ..options(penalty, held) }, workers)
        };
        let events = rows.iter().filter(|&&row| self.missed[row] > 0.0).count();
        let needed = FEWEST_EVENTS.max(EVENTS_PER_SLOPE * (design.basis.kept.len() - 1));
        let enough = events.min(rows.len() - events) >= needed;
        let start = || group.start.clone().or_else(|| rough_coefficients(&model, workers));
        let plain = enough.then(|| fit_on(Penalty::None, 0, start().as_deref()));
        let (penalty, fit) = match plain.transpose()? {
            Some(fit) if fit.ending == Ending::Converged => (Penalty::None, fit),
            _ if group.tested.is_some() => {
                (Penalty::Firth, converged(fit_on(Penalty::Firth, 0, None)?)?)
            }
            _ => (SHRINKAGE, converged(model.fit(&options(SHRINKAGE, 0), workers)?)?),
        };
        let null = held
            .map(|held| converged(fit_on(penalty, held, Some(&fit.coefficients))?))
            .transpose()?;
        Ok(Some((GroupFit { rows, fit, penalty }, null)))
    }

    /// Maximum likelihood where the events allow it. Otherwise a tested group gets Firth's penalty,
    /// which keeps its test valid, and any other a ridge.
    pub fn fit(&self, group: &Group, workers: &Workers) -> Result<Option<GroupFit>> {
        Ok(self.fit_with_null(group, None, workers)?.map(|(fit, _)| fit))
    }

    /// Under Firth's penalty both models carry the full one's.
    pub fn test(&self, group: &Group, workers: &Workers) -> Result<Option<Test>> {
        let Some((full, Some(null))) = self.fit_with_null(group, group.tested, workers)? else {
            return Ok(None);
        };
        let (df, wald) = full.fit.wald(group.columns.len() - group.tested.unwrap_or(0));
        Ok(Some(Test {
            df,
            likelihood_ratio: 2.0
                * (full.fit.loglik + full.fit.penalty - null.loglik - null.penalty).max(0.0),
            wald,
            score: null.score_statistic,
            full,
        }))
    }
}

/// Where there are many rows, the fit to some of them, which halves the passes over all.
fn rough_coefficients(model: &Regression, workers: &Workers) -> Option<Vec<f64>> {
    let stride = Some(model.rows.len() / ROUGH_ROWS).filter(|&stride| stride >= 8)?;
    // Runs of rows, lest the stride fall in step with the visits.
    let rows: Vec<usize> = model.rows.chunks(64).step_by(stride).flatten().copied().collect();
    let fit = Regression { rows: &rows, ..*model }.fit(&options(Penalty::None, 0), workers).ok()?;
    (fit.ending == Ending::Converged).then_some(fit.coefficients)
}

fn options(penalty: Penalty, held: usize) -> Options<'static> {
    // Firth's iteration converges only linearly.
    let tolerance = if penalty == Penalty::Firth { 1e-8 } else { 1e-10 };
    Options { penalty, held, tolerance, start: None }
}

fn converged(fit: Fit) -> Result<Fit> {
    if fit.ending == Ending::Converged { Ok(fit) } else { Err(Failure::because("hazard_failed")) }
}
