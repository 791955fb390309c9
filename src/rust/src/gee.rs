//! Estimating equations.

use crate::convert::{self, Job};
use engine::gee::{Correlation, Fit, Model, Options};
use engine::subjects::Subjects;
use extendr_api::prelude::*;
use numeric::{Result, Workers};

/// The job from `gee_job()`, with what a `Model` borrows.
pub struct GeeJob<'a> {
    job: &'a Job,
    subjects: Subjects,
    visits: Vec<usize>,
}

impl<'a> GeeJob<'a> {
    pub fn new(job: &'a Job) -> Self {
        Self { job, subjects: job.subjects(), visits: job.indices("visits") }
    }

    pub fn model(&self) -> Model<'_> {
        Model {
            family: self.job.family(),
            correlation: Correlation::named(self.job.text("correlation")).expect("it exists"),
            subjects: &self.subjects,
            visits: &self.visits,
            x: self.job.matrix("x"),
            values: self.job.reals("values"),
            weights: self.job.optional_reals("weights"),
            offset: self.job.optional_reals("offset"),
        }
    }
}

pub fn describe(fit: &Fit) -> List {
    list!(
        coefficients = &fit.coefficients,
        covariance = convert::matrix(&fit.covariance()),
        bread = convert::matrix(&fit.root.outer()),
        scale = fit.scale,
        correlations = &fit.correlations,
        iterations = fit.iterations as i32,
        converged = fit.converged
    )
}

pub fn fit(job: &Job, workers: &Workers) -> Result<Robj> {
    let options = Options { start: None, small_sample: job.flag("small_sample") };
    Ok(describe(&GeeJob::new(job).model().fit(&options, workers)?).into())
}
