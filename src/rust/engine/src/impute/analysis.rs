//! The analysis of each completed data set. The sets differ in the outcome alone.

use numeric::{Columns, Matrix, Result, Workers};

/// Imputations are analysed in runs of this many, and their covariances summed within each.
const RUN: usize = 2;

/// What pooling needs of one fit.
pub struct Analysis {
    pub estimates: Vec<f64>,
    /// Of the first estimates, which get standard errors; variance parameters may follow them.
    pub covariance: Matrix,
    pub converged: bool,
    /// A variance is zero or a correlation is one.
    pub singular: bool,
}

/// The same of several fits.
#[derive(Default)]
pub struct Analyses {
    /// One fit's after another.
    pub estimates: Vec<f64>,
    /// The sum of their covariances.
    pub covariance: Matrix,
    pub failed: usize,
    pub singular: usize,
}

impl Analyses {
    fn of(Analysis { estimates, covariance, converged, singular }: Analysis) -> Self {
        Self { estimates, covariance, failed: (!converged).into(), singular: singular.into() }
    }

    fn join(mut self, later: Self) -> Self {
        self.estimates.extend(later.estimates);
        self.covariance.add_scaled(1.0, &later.covariance);
        Self {
            failed: self.failed + later.failed,
            singular: self.singular + later.singular,
            ..self
        }
    }
}

/// The imputed outcomes: a row for each of the data's `rows`, a column for each imputation.
pub struct Completions<'a> {
    pub rows: Vec<usize>,
    pub imputed: Columns<'a>,
}

impl Completions<'_> {
    /// `analyse` on the outcome's `values`, with each imputation in turn in its place.
    pub fn analyse(
        &self,
        values: &[f64],
        workers: &Workers,
        analyse: impl Fn(&[f64], &Workers) -> Result<Analysis> + Sync,
    ) -> Result<Analyses> {
        let (serial, count) = (workers.serial(), self.imputed.cols);
        let runs = workers.map_chunks(count, RUN, (count * values.len()) as f64 * 50.0, |run| {
            let (mut completed, mut analyses) = (values.to_vec(), Vec::new());
            for number in run {
                serial.check()?;
                let imputed = self.rows.iter().zip(self.imputed.column(number));
                imputed.for_each(|(&row, &value)| completed[row] = value);
                analyses.push(Analyses::of(analyse(&completed, &serial)?));
            }
            Ok(analyses.into_iter().reduce(Analyses::join))
        })?;
        Ok(runs.into_iter().flatten().reduce(Analyses::join).unwrap_or_default())
    }
}
