//! One model fitted to many versions of its outcome, as the analysis of imputations needs.

use super::batch::{Batch, Batching};
use super::gaussian::Gaussian;
use super::layout::Layout;
use super::search::climb_gaussian;
use super::{Fit, Model, Options, describe, fit, fit_batches, standardise, start};
use numeric::newton::Settings;
use numeric::{Result, Workers};

/// Each fit starts from that to the model's own outcome.
pub struct Refitter<'a> {
    model: &'a Model<'a>,
    options: Options<'a>,
    pub first: Fit,
    shared: Option<Shared<'a>>,
}

/// What the fits of a lone Gaussian response share: the standard designs, their products, and the
/// first outcome's centre and scale, which serve the others as well.
struct Shared<'a> {
    batching: &'a Batching<'a>,
    batches: Vec<Batch>,
    gaussian: Gaussian<'a>,
}

impl Refitter<'_> {
    /// Lends a refitter to `task`.
    pub fn with<T>(
        model: &Model,
        options: Options,
        workers: &Workers,
        task: impl FnOnce(&Refitter) -> Result<T>,
    ) -> Result<T> {
        let options = Options { effects: false, ..options };
        if !matches!(&model.responses[..], [lone] if lone.is_gaussian()) {
            let first = fit(model, &options, workers)?;
            return task(&Refitter { model, options, first, shared: None });
        }
        let responses = standardise(model, workers)?;
        let layout = Layout::new(responses.iter().collect());
        let batching = &Batching::new(&layout, model.subjects, 1, &[]);
        let first = fit_batches(batching, &options, workers)?;
        let (batches, gaussian) = (batching.all(workers)?, Gaussian::new(batching, true, workers)?);
        let shared = Some(Shared { batching, batches, gaussian });
        task(&Refitter { model, options, first, shared })
    }

    /// `values` must be seen on the same rows as the model's own.
    pub fn fit(&self, values: &[f64], workers: &Workers) -> Result<Fit> {
        // A boundary is stationary for any data, so it makes a poor start.
        let start = Some(&self.first.internal)
            .filter(|_| !self.first.singular && self.first.diverged.is_empty());
        let Some(Shared { batching, batches, gaussian }) = &self.shared else {
            let mut model: Model = self.model.clone();
            model.responses[0].values = values;
            return fit(&model, &Options { start, ..self.options }, workers);
        };
        let start = start.map_or_else(|| start::guess(batching.layout), |first| first.at.clone());
        let gaussian = gaussian.with_outcome(batching, batches, values, workers)?;
        let solution = climb_gaussian(
            &gaussian,
            batching,
            &start,
            Settings::default(),
            &self.options,
            workers,
        )?;
        Ok(describe(batching.layout, &solution, self.options.reml))
    }
}
