//! An outcome model and a visit process, laid out on the possible visits.

use crate::family::Family;
use numeric::Columns;
use numeric::lanes::{add_scaled, exp};
use numeric::special::normal_cdf;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// P = min(1, exp(predictor))
    Log,
    Logit,
}

impl Link {
    #[inline(always)]
    pub fn probability(self, predictor: f64) -> f64 {
        match self {
            Self::Log => exp(predictor).min(1.0),
            Self::Logit => 1.0 / (1.0 + exp(-predictor)),
        }
    }
}

/// The outcome's linear predictor at each cell: `fixed` + `random` a, for standard normal effects a.
#[derive(Clone, Copy)]
pub struct Predictor<'a> {
    pub fixed: &'a [f64],
    pub random: Columns<'a>,
}

impl Predictor<'_> {
    /// The predictor of a subject with these `effects`, at the cells from `first` on.
    #[inline(always)]
    pub fn fill(&self, first: usize, effects: &[f64], target: &mut [f64]) {
        target.copy_from_slice(&self.fixed[first..][..target.len()]);
        for (k, &effect) in effects.iter().enumerate() {
            add_scaled(target, effect, &self.random.column(k)[first..]);
        }
    }
}

/// The coefficients of the visit predictor.
pub struct Process<'a> {
    pub link: Link,
    /// The part that the covariates give, by cell, intercept included.
    pub baseline: &'a [f64],
    /// The second factor of the probability (eq. 16), by cell.
    pub factor: &'a [f64],
    /// On the outcome's conditional mean (eq. 22).
    pub mean: f64,
    /// Whether that mean is on the response's scale, and not the linear predictor.
    pub response_scale: bool,
    /// On the standardised effects (eq. 23).
    pub effects: &'a [f64],
    /// On the outcome `lag` possible visits earlier, seen or not (eq. 9).
    pub lagged: f64,
    pub lag: usize,
    /// On the outcome at the last visit that took place.
    pub last_seen: f64,
    /// The standard deviation of a subject effect that is unrelated to the outcome.
    pub frailty: f64,
    /// By time: whether everyone comes.
    pub scheduled: &'a [bool],
}

/// A cell is one possible visit of one covariate profile; a profile's cells are consecutive.
pub struct Scenario<'a> {
    pub family: Family,
    pub sigma: f64,
    pub now: Predictor<'a>,
    /// The same, `lag` possible visits earlier.
    pub earlier: Predictor<'a>,
    pub process: Process<'a>,
}

impl Scenario<'_> {
    pub fn times(&self) -> usize {
        self.process.scheduled.len()
    }

    /// E[Y | effects]
    #[inline(always)]
    pub fn conditional_mean(&self, predictor: f64) -> f64 {
        match self.family {
            Family::Logit => Link::Logit.probability(predictor),
            Family::Probit => normal_cdf(predictor),
            Family::Poisson => exp(predictor),
            Family::Gaussian => predictor,
            Family::Ordinal { .. } | Family::Multinomial { .. } => unreachable!("R refuses these"),
        }
    }
}
