//! One variable's regression on the others, and a draw of its missing values.

use super::discrete::Sample;
use super::donors::Donors;
use super::draws::Draws;
use super::linear::{Posterior, add_cross_products};
use super::predictors::{Filled, Predictors};
use super::table::{Cell, Table, Variable};
use crate::family::Family;
use numeric::streams::Stream;
use numeric::{Matrix, Result, Workers};
use rand::RngExt;
use rand_distr::StandardNormal;

/// Where the values come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// The regression's own distribution.
    Model,
    /// Subjects with a similar predicted mean. Unordered categories have none, and use the model.
    Matching,
    /// Subjects with a similar chance of being missing.
    Propensity,
}

/// What the user should know of a step.
pub struct Remarks {
    pub variable: usize,
    /// Distant visits entered only through their means.
    pub averaged: bool,
    /// Too few subjects had data for a flat prior.
    pub few: bool,
    /// Some recipients have a category, or a combination, that no subject with data has.
    pub extrapolated: bool,
}

pub struct Step<'a> {
    pub index: usize,
    pub variable: &'a Variable,
    /// The subjects who get a value.
    pub recipients: Vec<usize>,
    source: Source,
    predictors: Predictors,
    /// The cross-products of the subjects whose predictors are all observed, made once.
    settled: Matrix,
    /// The other subjects with data, and their standardised values.
    unsettled: (Vec<usize>, Vec<f64>),
}

impl<'a> Step<'a> {
    /// The regression of variable `index` on the covariates and the `given` variables.
    pub fn new(
        table: &'a Table,
        index: usize,
        given: &[usize],
        recipients: Vec<usize>,
        source: Source,
        start: &Filled,
    ) -> Self {
        let variable = &table.variables[index];
        let is_usable = |j: &usize| table.columns[*j].variable.is_none_or(|v| given.contains(&v));
        let usable: Vec<usize> = (0..table.columns.len()).filter(is_usable).collect();
        let predictors = Predictors::choose(table, variable, &usable);
        let (centre, scale) = variable.standard();
        let (mut settled_rows, mut unsettled) = ((vec![], vec![]), (vec![], vec![]));
        for (&subject, value) in variable.observed.iter().zip(&variable.seen) {
            let known = given.iter().all(|&v| table.variables[v].cells[subject] == Cell::Observed);
            let group = if known { &mut settled_rows } else { &mut unsettled };
            group.0.push(subject);
            group.1.push((value - centre) / scale);
        }
        let mut settled = Matrix::zeros(predictors.size() + 1, predictors.size() + 1);
        add_cross_products(&mut settled, &predictors, start, &settled_rows.0, &settled_rows.1);
        let unordered = matches!(variable.family, Family::Multinomial { .. });
        let source = if unordered && source == Source::Matching { Source::Model } else { source };
        Self { index, variable, recipients, source, predictors, settled, unsettled }
    }

    /// A rough cost of one draw.
    pub fn nanoseconds(&self) -> f64 {
        let linear = self.variable.family == Family::Gaussian && self.source == Source::Model;
        let rows = if linear { self.unsettled.0.len() } else { 5 * self.variable.seen.len() };
        ((rows + self.recipients.len()) * self.predictors.size() * 4) as f64
    }

    /// `memory` is this chain's own, and starts empty: it lets a fit start from the last one.
    pub fn draw(
        &self,
        filled: &Filled,
        memory: &mut Vec<f64>,
        stream: &mut Stream,
        workers: &Workers,
    ) -> Result<Draws> {
        let Variable { family, observed, seen, .. } = self.variable;
        match (self.source, family) {
            (Source::Model, Family::Gaussian) => Ok(self.normal(filled, stream)),
            (Source::Matching, _) => Ok(self.matched(filled, stream)),
            (Source::Propensity, _) => self.by_propensity(filled, stream, workers),
            (Source::Model, _) => {
                let design = self.predictors.design(filled, observed);
                let recipients = self.predictors.design(filled, &self.recipients);
                let sample = Sample::new(*family, &design, seen, &recipients, stream);
                sample.impute(&recipients, memory, stream, workers)
            }
        }
    }

    fn posterior(&self, filled: &Filled) -> Posterior {
        let (mut products, (subjects, y)) = (self.settled.clone(), &self.unsettled);
        add_cross_products(&mut products, &self.predictors, filled, subjects, y);
        Posterior::new(&products)
    }

    fn normal(&self, filled: &Filled, stream: &mut Stream) -> Draws {
        let (coefficients, sigma) = self.posterior(filled).draw(stream);
        let (centre, scale) = self.variable.standard();
        let mut values = self.predictors.predict(filled, &self.recipients, &coefficients);
        for value in &mut values {
            *value = centre + scale * (*value + sigma * stream.sample::<f64, _>(StandardNormal));
        }
        Draws::of_values(values)
    }

    /// Donors are scored under the estimated coefficients, recipients under drawn ones.
    fn matched(&self, filled: &Filled, stream: &mut Stream) -> Draws {
        let posterior = self.posterior(filled);
        let scores = self.predictors.predict(filled, &self.variable.observed, &posterior.mean);
        let donors = Donors::new(&scores, &self.variable.seen, stream);
        let wanted = self.predictors.predict(filled, &self.recipients, &posterior.draw(stream).0);
        Draws::of_values(wanted.into_iter().map(|score| donors.nearest(score, stream)).collect())
    }

    fn by_propensity(
        &self,
        filled: &Filled,
        stream: &mut Stream,
        workers: &Workers,
    ) -> Result<Draws> {
        let Variable { observed, seen, .. } = self.variable;
        let design = self.predictors.design(filled, &[&observed[..], &self.recipients].concat());
        let missing: Vec<f64> = (0..design.rows).map(|k| f64::from(k >= observed.len())).collect();
        let sample = Sample::new(Family::Logit, &design, &missing, &design, stream);
        let scores = design.apply(&sample.fit(None, workers)?);
        let (scores, wanted) = scores.split_at(observed.len());
        let donors = Donors::new(scores, seen, stream);
        Ok(Draws::of_values(wanted.iter().map(|&score| donors.in_stratum(score, stream)).collect()))
    }

    pub fn remarks(&self, filled: &Filled) -> Remarks {
        let posterior = self.posterior(filled);
        let reaches_recipients = |&j: &usize| {
            let direction = posterior.blind_direction(j);
            let moves = self.predictors.predict(filled, &self.variable.missing, &direction);
            moves.iter().any(|moved| moved.abs() > 0.01)
        };
        Remarks {
            variable: self.index,
            averaged: self.predictors.averaged,
            few: posterior.few,
            extrapolated: !posterior.few && posterior.aliased.iter().any(reaches_recipients),
        }
    }
}
