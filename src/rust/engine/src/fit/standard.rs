//! A response on the engine's own scale: orthonormal designs and, if it is Gaussian, least-squares
//! residuals of mean square one. A fit then takes the same steps in any units.

use super::model::Response;
use crate::family::Family;
use numeric::basis::{Basis, combine, triangular_factor};
use numeric::{Failure, Matrix, Result, Workers};
use std::borrow::Cow;

pub struct Standard<'a> {
    pub response: &'a Response<'a>,
    /// The rows where the response was seen.
    pub rows: Vec<usize>,
    /// The fixed design's columns, after a column of ones if the response is ordinal.
    pub fixed_columns: Vec<Cow<'a, [f64]>>,
    /// Takes `fixed_columns` to the standard fixed design.
    pub fixed: Matrix,
    /// Least-squares coefficients on the standard design: the centre of a Gaussian response, and a
    /// rough start for a discrete one.
    pub least_squares: Vec<f64>,
    /// The unit of a Gaussian response; one for the others.
    pub scale: f64,
    /// The design of the own effects, then that of each link.
    pub random_columns: Vec<&'a [f64]>,
    pub random: Basis,
    /// Own effects = `scale` `effects` (standard effects).
    pub effects: Matrix,
    /// The unit of the centred term that the response hands on.
    pub spread: f64,
}

impl<'a> Standard<'a> {
    /// `index` is the response's place in the model, for failures.
    pub fn new(response: &'a Response<'a>, index: usize, workers: &Workers) -> Result<Self> {
        let rows = seen_rows(response.values);
        let ones = (response.cuts() > 0).then(|| Cow::Owned(vec![1.0; response.values.len()]));
        let skipped = usize::from(ones.is_some());
        let fixed_columns: Vec<_> = ones
            .into_iter()
            .chain(response.fixed.columns().into_iter().map(Cow::Borrowed))
            .collect();
        let size = fixed_columns.len();

        let working = working_response(response, &rows);
        let all: Vec<&[f64]> = fixed_columns.iter().map(|c| &c[..]).chain([&working[..]]).collect();
        let factor = triangular_factor(&all, &rows, workers)?;
        if !factor.values.iter().all(|value| value.is_finite()) {
            return Err(Failure::at("not_finite", index));
        }
        let leading: Vec<usize> = (0..size).collect();
        let basis = Basis::from_factor(&factor.select(&leading, &leading), rows.len());
        if basis.first_aliased().is_some() {
            return Err(Failure::at("aliased_fixed", index));
        }
        let unit = (rows.len() as f64).sqrt();
        let largest = factor.column(size).iter().fold(0.0, |largest: f64, x| largest.max(x.abs()));
        let is_exact = response.is_gaussian() && factor[(size, size)] <= 1e-13 * largest;
        if is_exact || size >= rows.len() {
            return Err(Failure::at("no_residual_variation", index));
        }

        let linked = response.links.iter().flat_map(|link| link.design.columns());
        let random_columns: Vec<&[f64]> =
            response.random.columns().into_iter().chain(linked).collect();
        let random = Basis::of(&random_columns, &rows, workers)?;
        Ok(Self {
            response,
            fixed: basis.transform.select(&leading, &leading[skipped..]),
            least_squares: (skipped..size).map(|j| factor[(j, size)] / unit).collect(),
            scale: if response.is_gaussian() { factor[(size, size)] / unit } else { 1.0 },
            effects: own_effects(response, &random).ok_or(Failure::at("aliased_random", index))?,
            spread: match response.family {
                Family::Poisson => mean(response.values, &rows).sqrt().max(1.0),
                _ => 1.0,
            },
            rows,
            fixed_columns,
            random_columns,
            random,
        })
    }

    /// The number of standard random columns.
    pub fn random_size(&self) -> usize {
        self.random.kept.len()
    }

    /// The standard fixed design on some rows.
    pub fn design_at(&self, rows: &[usize]) -> Matrix {
        let columns: Vec<&[f64]> = self.fixed_columns.iter().map(|column| &column[..]).collect();
        let mut design = Matrix::zeros(rows.len(), self.fixed.cols);
        combine(&columns, rows, &self.fixed, &mut design.values);
        design
    }

    /// Whether the designs are known on a row, seen or not.
    pub fn has_design(&self, row: usize) -> bool {
        let fixed = self.fixed_columns.iter().map(|column| &column[..]);
        let mut columns =
            fixed.chain(self.random_columns.iter().copied()).chain(self.response.offset);
        columns.all(|column| column[row].is_finite())
    }

    /// Cut points that give an ordinal response's observed shares when the predictor is zero.
    pub fn marginal_cuts(&self) -> Vec<f64> {
        let mut counts = vec![0.5; self.response.cuts() + 1];
        if counts.len() > 1 {
            self.rows.iter().for_each(|&row| counts[self.response.values[row] as usize] += 1.0);
        }
        let odds = |k| counts[..k].iter().sum::<f64>() / counts[k..].iter().sum::<f64>();
        (1..counts.len()).map(|k| odds(k).ln()).collect()
    }
}

/// Without a branch, which missing values would make unpredictable.
fn seen_rows(values: &[f64]) -> Vec<usize> {
    let mut rows = vec![0; values.len()];
    let mut count = 0;
    for (row, value) in values.iter().enumerate() {
        rows[count] = row;
        count += usize::from(!value.is_nan());
    }
    rows.truncate(count);
    rows
}

fn mean(values: &[f64], rows: &[usize]) -> f64 {
    rows.iter().map(|&row| values[row]).sum::<f64>() / rows.len().max(1) as f64
}

/// The response roughly on its predictor's scale, less its offset.
fn working_response<'a>(response: &Response<'a>, rows: &[usize]) -> Cow<'a, [f64]> {
    let values = response.values;
    let linear = |centre: f64, level: f64, slope: f64| -> Cow<[f64]> {
        values.iter().map(|y| level + slope * (y - centre)).collect()
    };
    let binary = |unit: f64| {
        let share = mean(values, rows).clamp(1e-3, 1.0 - 1e-3);
        linear(share, unit * (share / (1.0 - share)).ln(), unit * 4.0)
    };
    let mut working = match response.family {
        Family::Gaussian => Cow::Borrowed(values),
        Family::Logit => match response.trials {
            Some(trials) => linear(0.0, (mean(values, rows) / mean(trials, rows)).ln(), 0.0),
            None => binary(1.2),
        },
        Family::Probit => binary(0.7),
        Family::Poisson => return rough_log_rates(response, rows).into(),
        Family::Ordinal { levels } => linear(0.0, 0.0, 6.0 / levels as f64),
        Family::Multinomial { .. } => linear(0.0, 0.0, 0.0),
    };
    if let Some(offset) = response.offset {
        working.to_mut().iter_mut().zip(offset).for_each(|(y, offset)| *y -= offset);
    }
    working
}

/// Each row's log-rate, shrunk to the pooled one so that a tiny exposure does no harm.
fn rough_log_rates(response: &Response, rows: &[usize]) -> Vec<f64> {
    let Some(offset) = response.offset else {
        return response.values.iter().map(|y| (y + 0.4).ln()).collect();
    };
    let exposures: Vec<f64> = offset.iter().map(|&offset| numeric::lanes::exp(offset)).collect();
    let prior = 0.4 * mean(&exposures, rows) / mean(response.values, rows).max(1e-9);
    response.values.iter().zip(exposures).map(|(y, own)| ((y + 0.4) / (own + prior)).ln()).collect()
}

/// Orthonormalises the own effects within each cluster, which leaves the model as it is.
fn own_effects(response: &Response, random: &Basis) -> Option<Matrix> {
    let size = response.random.cols;
    let every: Vec<usize> = (0..random.kept.len()).collect();
    let mut effects = Matrix::zeros(size, size);
    for effect in 0..size {
        let same = |other: &usize| response.clusters[*other] == response.clusters[effect];
        let members: Vec<usize> = (0..=effect).filter(same).collect();
        let basis = Basis::from_factor(&random.coordinates.select(&every, &members), 1);
        if basis.first_aliased().is_some() {
            return None;
        }
        for (i, &member) in members.iter().enumerate() {
            effects[(member, effect)] = basis.transform[(i, members.len() - 1)];
        }
    }
    Some(effects)
}
