//! The one model under every mixed and joint fit, as the caller describes it.
//!
//! A subject's responses share Gaussian subject effects. Each response has a family, a fixed
//! design and a random design, all on the same rows. Given the effects, visits are independent.

use crate::family::Family;
use crate::subjects::Subjects;
use numeric::Columns;

/// The first response is the outcome.
#[derive(Clone)]
pub struct Model<'a> {
    pub subjects: &'a Subjects,
    pub responses: Vec<Response<'a>>,
}

#[derive(Clone)]
pub struct Response<'a> {
    pub family: Family,
    /// NaN where the response was not seen.
    pub values: &'a [f64],
    /// Without an intercept for an ordinal response, whose cut points take its place.
    pub fixed: Columns<'a>,
    pub offset: Option<&'a [f64]>,
    /// For an untied logit response: each row counts y eta - trials log(1 + exp(eta)), so that a
    /// few rows can stand for many.
    pub trials: Option<&'a [f64]>,
    /// The design of the response's own subject effects.
    pub random: Columns<'a>,
    /// A number for each own effect. Effects of one number, in any responses, are freely
    /// correlated; all others are independent.
    pub clusters: Vec<usize>,
    pub links: Vec<Link<'a>>,
    /// Tied responses are associated within a visit. Gaussian ones have correlated errors. Each
    /// gets theta (t - E[t | effects, earlier responses]) from every earlier discrete one, where t
    /// is its value or its indicators, and where discrete responses come before Gaussian ones.
    pub tied: bool,
}

/// Adds loading * `design` b[`effects`] to a predictor, where b are the outcome's effects.
#[derive(Clone)]
pub struct Link<'a> {
    pub effects: Vec<usize>,
    pub design: Columns<'a>,
}

impl Response<'_> {
    pub(super) fn is_gaussian(&self) -> bool {
        self.family == Family::Gaussian
    }

    /// The number of linear predictors, each with its own coefficients.
    pub(super) fn predictors(&self) -> usize {
        if let Family::Multinomial { levels } = self.family { levels - 1 } else { 1 }
    }

    pub(super) fn cuts(&self) -> usize {
        if let Family::Ordinal { levels } = self.family { levels - 1 } else { 0 }
    }

    /// The number of centred terms that a discrete response hands to later ones.
    pub(super) fn indicators(&self) -> usize {
        self.predictors().max(self.cuts())
    }
}
