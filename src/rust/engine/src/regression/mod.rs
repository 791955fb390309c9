//! Regressions with independent rows, for every family.
//!
//! Parameters are ordered as the columns are. An ordinal model takes no intercept column, and its
//! cuts follow the coefficients. A multinomial model has one run of coefficients for each category
//! after the first.

mod design;
mod likelihood;
mod search;
#[cfg(test)]
mod tests;

pub(crate) use design::{CHUNK_ROWS, Design, blocks, check_if_long};
pub use likelihood::logistic;

use crate::family::Family;
use numeric::lanes::{add_scaled, dot};
use numeric::special::{LN_TWO_PI, ln_factorial};
use numeric::{Failure, Matrix, Result, Workers};
use search::Search;

/// The data. Every slice is indexed by the entries of `rows`, and may hold NaN elsewhere.
#[derive(Clone, Copy)]
pub struct Regression<'a> {
    pub family: Family,
    /// Put the intercept first. Without a ridge, a column that earlier ones explain is left out.
    pub columns: &'a [&'a [f64]],
    pub rows: &'a [usize],
    /// The logit and Poisson families also take fractions, as quasi-likelihoods do.
    pub values: &'a [f64],
    /// Each row counts this many times.
    pub weights: Option<&'a [f64]>,
    pub offset: Option<&'a [f64]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Penalty {
    None,
    /// Normal priors about zero, with precision `slopes` on the coefficients of the standardised
    /// columns, and `intercepts` on the cuts or the predictor at the columns' means. A Gaussian
    /// model's are relative to its error precision. Collinear columns all stay; constants go.
    Ridge {
        slopes: f64,
        intercepts: f64,
    },
    /// Jeffreys' prior, for the logit family only.
    Firth,
}

#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    /// The `coefficients` of an earlier fit with the same columns.
    pub start: Option<&'a [f64]>,
    pub penalty: Penalty,
    /// This many of the last columns keep a coefficient of zero, but count in Firth's penalty and
    /// in `score_statistic`: the null model of a test. Discrete families only.
    pub held: usize,
    /// The last step is the first that promises less than this gain in log-likelihood. It is
    /// still taken, so 0.01 leaves an error of far less than a tenth of a standard error.
    pub tolerance: f64,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { start: None, penalty: Penalty::None, held: 0, tolerance: 1e-13 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Converged,
    /// The maximum is at infinity. The log-likelihood and fitted values are its limits, but the
    /// coefficients are no estimates: fit again with a penalty.
    Separated,
    Stalled,
}

#[derive(Clone, Debug)]
pub struct Fit {
    /// All parameters; zero for a column that was left out.
    pub coefficients: Vec<f64>,
    /// The columns that were not left out.
    pub kept: Vec<usize>,
    /// R, with R R' the inverse of the observed information (plus a ridge's precision). It has a
    /// column for each estimated parameter, so `coefficients` + R z is a posterior draw for
    /// standard normal z. For a Gaussian model, multiply it by the error's standard deviation.
    pub root: Matrix,
    /// With its constants, and without the penalty.
    pub loglik: f64,
    /// What the penalty adds to the log-likelihood.
    pub penalty: f64,
    /// The weighted sum of squared residuals of a Gaussian model; otherwise NaN.
    pub residual_sum: f64,
    /// Rao's statistic for the `held` columns.
    pub score_statistic: f64,
    pub ending: Ending,
}

impl Fit {
    /// R R'; see `root`.
    pub fn covariance(&self) -> Matrix {
        self.root.outer()
    }

    /// How many columns from `first` on were kept, and b' C^-1 b for their coefficients b, with C
    /// their part of `covariance`. In a Gaussian model that is the sum of squares they explain.
    /// For a model with one predictor, no cuts and nothing held.
    pub fn wald(&self, first: usize) -> (usize, f64) {
        let before = self.kept.partition_point(|&j| j < first);
        let (tested, own) = (&self.kept[before..], Vec::from_iter(before..self.kept.len()));
        let estimates: Vec<f64> = tested.iter().map(|&j| self.coefficients[j]).collect();
        // `root` is upper triangular, so its last block is a root of C; forming C would lose digits.
        let inverse = self.root.select(tested, &own).transpose().lower_inverse().transpose();
        let whitened = inverse.apply(&estimates);
        (tested.len(), dot(&whitened, &whitened))
    }

    /// The rows of `root` for the `kept` columns, in a model with one predictor and no cuts.
    pub fn kept_root(&self) -> Matrix {
        self.root.select(&self.kept, &Vec::from_iter(0..self.root.cols))
    }
}

/// X[rows, ] `coefficients`, without the offset.
pub fn predictor(columns: &[&[f64]], rows: &[usize], coefficients: &[f64]) -> Vec<f64> {
    let mut eta = vec![0.0; rows.len()];
    for (column, &coefficient) in columns.iter().zip(coefficients).filter(|(_, c)| **c != 0.0) {
        eta.iter_mut().zip(rows).for_each(|(eta, &row)| *eta += coefficient * column[row]);
    }
    eta
}

impl<'a> Regression<'a> {
    /// A regression without weights or offset.
    pub fn new(
        family: Family,
        columns: &'a [&'a [f64]],
        rows: &'a [usize],
        values: &'a [f64],
    ) -> Self {
        Self { family, columns, rows, values, weights: None, offset: None }
    }

    /// Refuses with "no_rows", or "empty_category" (its index) for an ordinal response.
    pub fn fit(&self, options: &Options, workers: &Workers) -> Result<Fit> {
        let ridge = matches!(options.penalty, Penalty::Ridge { slopes, .. } if slopes > 0.0);
        self.fit_on(&Design::new(self, ridge, workers)?, options, workers)
    }

    /// As `fit`, for several fits that share a design.
    pub(crate) fn fit_on(
        &self,
        design: &Design,
        options: &Options,
        workers: &Workers,
    ) -> Result<Fit> {
        assert!(options.penalty != Penalty::Firth || self.family == Family::Logit);
        let working = self.fit_working(design, options, workers)?;
        let transform = to_columns(self.family, design);
        let coefficients = transform.apply(&working.coefficients);
        Ok(Fit { coefficients, root: transform.times(&working.root), ..working })
    }

    /// The fit in the working coordinates of `design`.
    pub(crate) fn fit_working(
        &self,
        design: &Design,
        options: &Options,
        workers: &Workers,
    ) -> Result<Fit> {
        if design.rows() == 0 {
            return Err(Failure::because("no_rows"));
        }
        let precision = ridge_precision(self.family, design, options.penalty);
        match self.family {
            Family::Gaussian => least_squares(design, precision, workers),
            _ => self.maximise(design, options, precision, workers),
        }
    }

    /// The fit of a discrete family, in working coordinates.
    fn maximise(
        &self,
        design: &Design,
        options: &Options,
        precision: Option<Matrix>,
        workers: &Workers,
    ) -> Result<Fit> {
        let (family, kept) = (self.family, design.basis.kept.clone());
        let slopes = kept.len() * predictors(family);
        let is_free =
            |j: &usize| *j >= slopes || kept[j % kept.len()] + options.held < self.columns.len();
        let all: Vec<usize> = (0..slopes + cuts(family)).collect();
        let free: Vec<usize> = all.iter().copied().filter(is_free).collect();
        let given = options.start.filter(|start| start.iter().all(|value| value.is_finite()));
        let mut starts: Vec<_> =
            given.map(|start| to_working(family, design, start)).into_iter().collect();
        starts.push(cold_start(family, design, workers)?);
        for start in &mut starts {
            all.iter().filter(|j| !is_free(j)).for_each(|&j| start[j] = 0.0);
        }
        let search = Search { family, design, options, precision, free, workers };
        let (mut point, mut ending) = search.climb(starts.iter().cloned())?;
        // A given start can lie where the likelihood is flat.
        if ending != Ending::Converged && starts.len() > 1 {
            (point, ending) = search.climb(starts.into_iter().skip(1))?;
        }

        let (score, information) = (&point.derivatives.score, &point.derivatives.information);
        let factor = information.select(&search.free, &search.free).cholesky();
        let free_root = factor.ok_or(Failure::because("no_information"))?.inverse_root();
        let root = Matrix::from_fn(all.len(), search.free.len(), |j, k| {
            search.free.binary_search(&j).map_or(0.0, |position| free_root[(position, k)])
        });
        let tested = || information.cholesky().map_or(f64::NAN, |f| dot(score, &f.solve(score)));
        Ok(Fit {
            score_statistic: if options.held > 0 { tested() } else { 0.0 },
            loglik: point.derivatives.value - point.penalty + saturated_loglik(family, design),
            coefficients: point.at,
            kept,
            root,
            penalty: point.penalty,
            residual_sum: f64::NAN,
            ending,
        })
    }
}

fn predictors(family: Family) -> usize {
    if let Family::Multinomial { levels } = family { levels - 1 } else { 1 }
}

fn cuts(family: Family) -> usize {
    if let Family::Ordinal { levels } = family { levels - 1 } else { 0 }
}

/// The Gaussian fit in working coordinates. A second pass over the residuals recovers the digits
/// that the normal equations lose.
fn least_squares(design: &Design, precision: Option<Matrix>, workers: &Workers) -> Result<Fit> {
    let size = design.columns.len();
    let precision = precision.unwrap_or_else(|| Matrix::zeros(size, size));
    let mut information = design.gram.clone();
    information.add_scaled(1.0, &precision);
    let factor = information.cholesky().ok_or(Failure::because("no_information"))?;
    let (mut residuals, mut coefficients) = (design.values.clone(), vec![0.0; size]);
    add_scaled(&mut residuals, -1.0, &design.offset);
    for _ in 0..2 {
        let mut score = design.project(&residuals, workers)?;
        add_scaled(&mut score, -1.0, &precision.apply(&coefficients));
        let step = factor.solve(&score);
        add_scaled(&mut residuals, -1.0, &design.predictor(&step, workers)?);
        add_scaled(&mut coefficients, 1.0, &step);
    }
    let residual_sum: f64 = residuals.iter().zip(&design.weights).map(|(r, w)| w * r * r).sum();
    let count: f64 = design.weights.iter().sum();
    let variance = residual_sum / count;
    Ok(Fit {
        penalty: -0.5 * dot(&coefficients, &precision.apply(&coefficients)) / variance,
        coefficients,
        kept: design.basis.kept.clone(),
        root: factor.inverse_root(),
        loglik: -0.5 * count * (LN_TWO_PI + variance.ln() + 1.0),
        residual_sum,
        score_statistic: 0.0,
        ending: Ending::Converged,
    })
}

fn saturated_loglik(family: Family, design: &Design) -> f64 {
    if family != Family::Poisson {
        return 0.0;
    }
    let counts = design.values.iter().zip(&design.weights).filter(|(y, _)| **y > 0.0);
    counts.map(|(&y, weight)| weight * (y * y.ln() - y - ln_factorial(y))).sum()
}

/// Cuts from the categories' shares; otherwise least squares on a rough value of the link.
fn cold_start(family: Family, design: &Design, workers: &Workers) -> Result<Vec<f64>> {
    let mut start = vec![0.0; design.columns.len() * predictors(family)];
    if let Family::Ordinal { levels } = family {
        let mut totals = vec![0.0; levels];
        design.values.iter().zip(&design.weights).for_each(|(&y, w)| totals[y as usize] += w);
        if let Some(empty) = totals.iter().position(|&total| total == 0.0) {
            return Err(Failure::at("empty_category", empty));
        }
        let shift = design.offset.iter().sum::<f64>() / design.rows() as f64;
        let sum = |part: &[f64]| part.iter().sum::<f64>();
        start.extend((1..levels).map(|k| (sum(&totals[..k]) / sum(&totals[k..])).ln() + shift));
    } else if family == Family::Poisson
        || (predictors(family) == 1 && design.offset.iter().any(|&o| o != 0.0))
    {
        let link =
            |y: f64| if family == Family::Poisson { numeric::lanes::ln(y + 0.5) } else { 0.0 };
        let target: Vec<f64> =
            design.values.iter().zip(&design.offset).map(|(&y, o)| link(y) - o).collect();
        let mut gram = design.gram.clone();
        (0..gram.rows).for_each(|j| gram[(j, j)] *= 1.0 + 1e-8);
        let projection = design.project(&target, workers)?;
        start = gram.cholesky().map_or(start, |factor| factor.solve(&projection));
    }
    Ok(start)
}

/// A ridge's precision in working coordinates, where the columns are standardised.
fn ridge_precision(family: Family, design: &Design, penalty: Penalty) -> Option<Matrix> {
    let Penalty::Ridge { slopes, intercepts } = penalty else { return None };
    let kept = &design.basis.kept;
    let own = kept.iter().map(|&j| if design.deviations[j] > 0.0 { slopes } else { intercepts });
    let mut diagonal = own.collect::<Vec<f64>>().repeat(predictors(family));
    diagonal.extend(std::iter::repeat_n(intercepts, cuts(family)));
    Some(Matrix::from_fn(diagonal.len(), diagonal.len(), |j, k| diagonal[j] * f64::from(j == k)))
}

/// The matrix that turns working parameters into those of the given columns.
fn to_columns(family: Family, design: &Design) -> Matrix {
    let (own, runs) = (&design.basis.transform, predictors(family));
    let (given, working) = (own.rows * runs, own.cols * runs);
    Matrix::from_fn(given + cuts(family), working + cuts(family), |j, k| {
        match (j < given, k < working) {
            (true, true) if j / own.rows == k / own.cols => own[(j % own.rows, k % own.cols)],
            (true, _) => 0.0,
            (false, true) => dot(&design.means, own.column(k)),
            (false, false) => f64::from(j - given == k - working),
        }
    })
}

fn to_working(family: Family, design: &Design, parameters: &[f64]) -> Vec<f64> {
    let size = design.means.len();
    let (slopes, cuts) = parameters.split_at(size * predictors(family));
    let working = slopes.chunks(size.max(1)).flat_map(|run| design.basis.coordinates.apply(run));
    working.chain(cuts.iter().map(|cut| cut - dot(&design.means, slopes))).collect()
}
