//! Imputation of categories and counts.
//!
//! Parameters are drawn by the Bayesian bootstrap: the regression is fitted anew under random
//! weights. A normal approximation to the posterior would do only for common events. With rare
//! ones or perfect prediction, it imputes far too many of the events that were hardly ever seen.

use super::draws::Draws;
use crate::family::Family;
use crate::regression::{Options, Penalty, Regression};
use numeric::lanes::exp;
use numeric::streams::Stream;
use numeric::{Columns, Matrix, Result, Workers};
use rand::RngExt;
use rand_distr::{Distribution, Exp1, Gamma};

/// A N(0, 2.5^2) prior on each standardised slope keeps every fit finite.
const PRIOR: Penalty = Penalty::Ridge { slopes: 0.16, intercepts: 1e-6 };
/// A predictor is thinly supported if one value would make up this share of its sum of squares.
const THIN_SHARE: f64 = 0.1;
/// No count is drawn from a mean above this multiple of the largest count seen at its visit.
const COUNT_CEILING: f64 = 10.0;

/// One bootstrap sample: the subjects with data, then pseudo-observations that stand for a prior.
pub struct Sample {
    family: Family,
    columns: Vec<Vec<f64>>,
    values: Vec<f64>,
    weights: Vec<f64>,
    real: usize,
}

impl Sample {
    /// `design` and `values` are of the subjects with data; `recipients` is the others' design.
    pub fn new(
        family: Family,
        design: &Matrix,
        values: &[f64],
        recipients: &Matrix,
        stream: &mut Stream,
    ) -> Self {
        let columns = (0..design.cols).map(|j| design.column(j).to_vec()).collect();
        let weights = Exp1.sample_iter(&mut *stream).take(values.len()).collect();
        let mut sample =
            Self { family, columns, values: values.into(), weights, real: values.len() };
        let centre: Vec<f64> = sample.columns.iter().map(|x| mean(x)).collect();
        sample.add_unseen_values(&centre, stream);
        for j in 1..design.cols {
            if let Some(extreme) = thin_extreme(design.column(j), recipients.column(j), centre[j]) {
                let mut place = centre.clone();
                place[j] = extreme;
                sample.add_any_value(&place, stream);
            }
        }
        sample
    }

    fn levels(&self) -> usize {
        match self.family {
            Family::Ordinal { levels } | Family::Multinomial { levels } => levels,
            _ => 2,
        }
    }

    /// Half an observation of each category that nobody showed (or of a count above zero).
    fn add_unseen_values(&mut self, centre: &[f64], stream: &mut Stream) {
        if self.family == Family::Poisson {
            if self.values.iter().all(|&count| count == 0.0) {
                self.add(centre, 1.0, 0.5, stream);
            }
            return;
        }
        for category in (0..self.levels()).map(|k| k as f64) {
            if !self.values.contains(&category) {
                self.add(centre, category, 0.5, stream);
            }
        }
    }

    /// One observation at `place`, whose value could be any.
    fn add_any_value(&mut self, place: &[f64], stream: &mut Stream) {
        if self.family == Family::Poisson {
            let any = self.values[stream.random_range(0..self.real)];
            return self.add(place, 0.5 * (any + mean(&self.values)), 1.0, stream);
        }
        let levels = self.levels();
        (0..levels).for_each(|k| self.add(place, k as f64, 1.0 / levels as f64, stream));
    }

    fn add(&mut self, place: &[f64], value: f64, mass: f64, stream: &mut Stream) {
        self.columns.iter_mut().zip(place).for_each(|(column, &x)| column.push(x));
        self.values.push(value);
        self.weights.push(gamma(mass, stream).max(1e-4));
    }

    /// The coefficients; an ordinal model has none for the intercept, and its cuts come last.
    pub fn fit(&self, start: Option<&[f64]>, workers: &Workers) -> Result<Vec<f64>> {
        let skipped = usize::from(matches!(self.family, Family::Ordinal { .. }));
        let columns: Vec<&[f64]> = self.columns[skipped..].iter().map(Vec::as_slice).collect();
        let rows: Vec<usize> = (0..self.values.len()).collect();
        let unweighted = Regression::new(self.family, &columns, &rows, &self.values);
        let regression = Regression { weights: Some(&self.weights), ..unweighted };
        let options = Options { start, penalty: PRIOR, tolerance: 0.01, ..Options::default() };
        Ok(regression.fit(&options, workers)?.coefficients)
    }

    /// Draws for the `recipients`. `coefficients` come as a start, or empty, and leave as drawn.
    pub fn impute(
        mut self,
        recipients: &Matrix,
        coefficients: &mut Vec<f64>,
        stream: &mut Stream,
        workers: &Workers,
    ) -> Result<Draws> {
        *coefficients = self.fit(Some(&coefficients[..]).filter(|c| !c.is_empty()), workers)?;
        Ok(match self.family {
            Family::Poisson => {
                let dispersion = self.allow_for_overdispersion(coefficients, workers)?;
                let largest = self.values.iter().fold(1.0, |largest: f64, &y| largest.max(y));
                let ceiling = (COUNT_CEILING * largest).ln();
                counts(recipients.apply(coefficients), dispersion, ceiling, stream)
            }
            Family::Multinomial { levels } => {
                let runs = Columns::new(recipients.cols, levels - 1, coefficients);
                unordered_categories(&recipients.view().times(runs), stream)
            }
            Family::Ordinal { .. } => {
                let (slopes, cuts) = coefficients.split_at(recipients.cols - 1);
                let eta = recipients.apply(&[&[0.0], slopes].concat());
                Draws::new(self.family, eta, cuts, stream)
            }
            _ => Draws::new(self.family, recipients.apply(coefficients), &[], stream),
        })
    }

    /// Given a subject's history, a count still varies more than a Poisson one: its variance is
    /// mu (1 + alpha mu). Finds the alpha at which Pearson's statistic equals its degrees of
    /// freedom, and fits again with the negative binomial's weights.
    fn allow_for_overdispersion(
        &mut self,
        coefficients: &mut Vec<f64>,
        workers: &Workers,
    ) -> Result<f64> {
        let mut means = vec![0.0; self.values.len()];
        for (column, &coefficient) in self.columns.iter().zip(coefficients.iter()) {
            numeric::lanes::add_scaled(&mut means, coefficient, column);
        }
        means.iter_mut().for_each(|eta| *eta = exp(*eta));
        let spare = self.real.saturating_sub(self.columns.len()).max(1);
        let df = mean(&self.weights[..self.real]) * spare as f64;
        let mut alpha = 0.0;
        for _ in 0..50 {
            let (mut pearson, mut slope) = (0.0, 0.0);
            for ((&y, &mu), &w) in self.values.iter().zip(&means).zip(&self.weights).take(self.real)
            {
                let term = w * (y - mu).powi(2) / (mu * (1.0 + alpha * mu) + 1e-8);
                (pearson, slope) = (pearson + term, slope + term * mu / (1.0 + alpha * mu));
            }
            if pearson < 1.001 * df {
                break;
            }
            // Newton's step on 1 / pearson, which is nearly linear in alpha.
            alpha = f64::min(alpha + (pearson / df - 1.0) * pearson / slope, 10.0);
        }
        if alpha > 0.0 {
            self.weights.iter_mut().zip(&means).for_each(|(w, mu)| *w /= 1.0 + alpha * mu);
            *coefficients = self.fit(Some(coefficients), workers)?;
        }
        Ok(alpha)
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn gamma(shape: f64, stream: &mut Stream) -> f64 {
    Gamma::new(shape, 1.0).expect("the shape is positive").sample(stream)
}

/// The recipients' value farthest from the `centre`, if the subjects with data hardly vary so much.
fn thin_extreme(seen: &[f64], recipients: &[f64], centre: f64) -> Option<f64> {
    let square = |x: f64| (x - centre) * (x - centre);
    let farther = |a: f64, &b: &f64| if square(b) > square(a) { b } else { a };
    let extreme = recipients.iter().fold(centre, farther);
    let squares: f64 = seen.iter().map(|&x| square(x)).sum();
    (square(extreme) > THIN_SHARE * squares + 1e-12).then_some(extreme)
}

/// The first to arrive, of exponential times with rates exp(eta_k), is category k's with its odds.
fn unordered_categories(eta: &Matrix, stream: &mut Stream) -> Draws {
    let mut category = |row: usize| {
        let rates = std::iter::once(1.0).chain((0..eta.cols).map(|k| exp(eta[(row, k)])));
        let times = rates.map(|rate| stream.sample::<f64, _>(Exp1) / rate).enumerate();
        times.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0.0, |(k, _)| k as f64)
    };
    Draws::of_values((0..eta.rows).map(&mut category).collect())
}

/// Negative binomial counts: Poisson, with the mean times a gamma frailty of variance `dispersion`.
fn counts(mut latent: Vec<f64>, dispersion: f64, ceiling: f64, stream: &mut Stream) -> Draws {
    let dispersion = dispersion.max(1e-9);
    let frailty = Gamma::new(1.0 / dispersion, dispersion).expect("the dispersion is finite");
    for eta in &mut latent {
        *eta = eta.min(ceiling) + numeric::lanes::ln(frailty.sample(stream));
    }
    Draws::new(Family::Poisson, latent, &[], stream)
}
