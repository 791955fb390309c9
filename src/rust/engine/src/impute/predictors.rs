//! What each variable is regressed on.

use super::table::{Column, Table, Variable};
use crate::family::Family;
use numeric::Matrix;
use std::borrow::Cow;
use std::collections::BTreeMap;

/// A regression may have one predictor for this many observations (or events, if categorical).
const OBSERVATIONS_PER_PREDICTOR: usize = 3;
/// Past this many predictors that vary by visit, distant visits are averaged however large the data.
const MOST_VARYING: usize = 64;

/// The table's columns as one imputation has filled them so far.
pub type Filled<'a> = [Cow<'a, [f64]>];

/// An intercept, then terms that are each the mean of some of the table's columns.
pub struct Predictors {
    terms: Vec<Vec<usize>>,
    /// Whether distant visits enter only through their means.
    pub averaged: bool,
}

impl Predictors {
    /// All `usable` columns, if the target's data can bear them. Otherwise those of the nearest
    /// visits, and for each series the mean over the earlier and over the later ones.
    pub fn choose(table: &Table, target: &Variable, usable: &[usize]) -> Self {
        let stable = usable.iter().filter(|&&j| table.columns[j].visit.is_none()).count();
        let most = (information(target) / OBSERVATIONS_PER_PREDICTOR).min(stable + MOST_VARYING);
        let within = |reach| Self::within(&table.columns, usable, target.visit.unwrap_or(0), reach);
        let mut narrowing = (2..table.visits).rev().map(within);
        narrowing.find(|predictors| predictors.terms.len() <= most).unwrap_or_else(|| within(1))
    }

    fn within(columns: &[Column], usable: &[usize], visit: usize, reach: usize) -> Self {
        let distance = |j: usize| columns[j].visit.map_or(0, |other| other.abs_diff(visit));
        let (mut near, far): (Vec<usize>, Vec<_>) =
            usable.iter().partition(|&&j| distance(j) <= reach);
        // Of collinear terms the earliest is kept, so covariates and the nearest visits come first.
        near.sort_by_cached_key(|&j| (distance(j), columns[j].variable.is_some()));
        let mut sides: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for j in far {
            sides.entry((columns[j].series, columns[j].visit > Some(visit))).or_default().push(j);
        }
        let averaged = sides.values().any(|side| side.len() > 1);
        Self {
            terms: near.into_iter().map(|j| vec![j]).chain(sides.into_values()).collect(),
            averaged,
        }
    }

    /// The number of coefficients.
    pub fn size(&self) -> usize {
        1 + self.terms.len()
    }

    /// Appends the design of `subjects` to `design`, column by column.
    #[inline(always)]
    pub fn gather(&self, filled: &Filled, subjects: &[usize], design: &mut Vec<f64>) {
        design.extend(std::iter::repeat_n(1.0, subjects.len()));
        for term in &self.terms {
            let (start, first) = (design.len(), &*filled[term[0]]);
            design.extend(subjects.iter().map(|&subject| first[subject]));
            if term.len() > 1 {
                for (entry, &subject) in design[start..].iter_mut().zip(subjects) {
                    let rest: f64 = term[1..].iter().map(|&j| filled[j][subject]).sum();
                    *entry = (*entry + rest) / term.len() as f64;
                }
            }
        }
    }

    pub fn design(&self, filled: &Filled, subjects: &[usize]) -> Matrix {
        let mut values = Vec::with_capacity(subjects.len() * self.size());
        self.gather(filled, subjects, &mut values);
        Matrix { rows: subjects.len(), cols: self.size(), values }
    }

    /// The design of `subjects` times `coefficients`.
    pub fn predict(&self, filled: &Filled, subjects: &[usize], coefficients: &[f64]) -> Vec<f64> {
        let mut predicted = vec![coefficients[0]; subjects.len()];
        for (term, coefficient) in self.terms.iter().zip(&coefficients[1..]) {
            let weight = coefficient / term.len() as f64;
            for column in term.iter().map(|&j| &*filled[j]) {
                for (total, &subject) in predicted.iter_mut().zip(subjects) {
                    *total += weight * column[subject];
                }
            }
        }
        predicted
    }
}

/// The observations that inform a regression: for categories, those outside the commonest one.
fn information(target: &Variable) -> usize {
    if matches!(target.family, Family::Gaussian | Family::Poisson) {
        return target.seen.len();
    }
    let mut counts = vec![0; target.columns.len() + 1];
    target.seen.iter().for_each(|&category| counts[category as usize] += 1);
    target.seen.len() - counts.into_iter().max().unwrap_or(0)
}
