//! The visits' rate as a regression on what is known, without subject effects.

use crate::family::Family;
use crate::regression::{Ending, Fit, Options, Regression, logistic, predictor};
use crate::subjects::Subjects;
use numeric::{Columns, Failure, Result, Workers};

/// The rows at which subjects could have come: binary on a grid, Poisson in continuous time.
#[derive(Clone, Copy)]
pub struct Risk<'a> {
    pub subjects: &'a Subjects,
    pub family: Family,
    /// One at a visit and zero elsewhere; NaN where a scheduled visit took the place.
    pub events: &'a [f64],
    pub design: Columns<'a>,
    pub offset: Option<&'a [f64]>,
}

pub struct Intensity {
    pub fit: Fit,
    /// By row: the expected events, and the events less that. Both are zero at a scheduled visit.
    pub expected: Vec<f64>,
    pub residuals: Vec<f64>,
}

impl Risk<'_> {
    /// Separation is allowed: a rate of zero where nobody came is the right limit.
    pub fn fit(&self, workers: &Workers) -> Result<Intensity> {
        let count = self.events.len();
        let rows: Vec<usize> = (0..count).filter(|&row| !self.events[row].is_nan()).collect();
        let columns = self.design.columns();
        let plain = Regression::new(self.family, &columns, &rows, self.events);
        let regression = Regression { offset: self.offset, ..plain };
        let start = self.constant_rate(&rows);
        let fit =
            regression.fit(&Options { start: start.as_deref(), ..Options::default() }, workers)?;
        if fit.ending == Ending::Stalled {
            return Err(Failure::because("visit_model_stalled"));
        }
        let (mut expected, mut residuals) = (vec![0.0; count], vec![0.0; count]);
        for (&row, eta) in rows.iter().zip(predictor(&columns, &rows, &fit.coefficients)) {
            let eta = eta + self.offset.map_or(0.0, |offset| offset[row]);
            expected[row] = if self.family == Family::Logit { logistic(eta).0 } else { eta.exp() };
            residuals[row] = self.events[row] - expected[row];
        }
        Ok(Intensity { fit, expected, residuals })
    }

    /// The coefficients of one rate for all, if the first column is an intercept.
    fn constant_rate(&self, rows: &[usize]) -> Option<Vec<f64>> {
        let exposure = |&row: &usize| self.offset.map_or(1.0, |offset| offset[row].exp());
        let events: f64 = rows.iter().map(|&row| self.events[row]).sum();
        let mut start = vec![0.0; self.design.cols];
        *start.first_mut()? = (events / rows.iter().map(exposure).sum::<f64>()).ln();
        self.design.column(0).iter().all(|&x| x == 1.0).then_some(start)
    }

    /// The derivative of log(expected events) in the predictor; also their variance over their mean.
    pub fn damping(&self, expected: f64) -> f64 {
        if self.family == Family::Logit { 1.0 - expected } else { 1.0 }
    }
}
