//! Marginal models: the MMRM, and the Kronecker and unstructured joint models.

use crate::convert::{self, Job};
use engine::marginal::{Model, Refitter, Response, Structure, Within};
use extendr_api::prelude::*;
use numeric::Workers;

/// The model of a `marginal_job()`, whose `parts("responses")` are `responses`.
pub fn model<'a>(job: &Job, responses: &'a [Job]) -> Model<'a> {
    let response = |part: &'a Job| Response {
        values: part.reals("values"),
        x: part.matrix("x"),
        offset: part.optional_reals("offset"),
    };
    let structure = match job.has("within").then(|| job.text("within")) {
        None => Structure::Unstructured,
        Some("cs") => Structure::Kronecker(Within::CompoundSymmetry),
        Some("ar1") => Structure::Kronecker(Within::Autoregressive),
        Some(_) => Structure::Kronecker(Within::Unstructured),
    };
    Model {
        subjects: job.subjects(),
        visit: job.indices("visit"),
        responses: responses.iter().map(response).collect(),
        structure,
        reml: job.flag("reml"),
    }
}

/// An MMRM takes its covariance as known, as mmrm and SAS do; a joint model does not.
pub fn fit(job: &Job, workers: &Workers) -> numeric::Result<Robj> {
    let responses = job.parts("responses");
    let (refitter, fit) = Refitter::with_fit(&model(job, &responses), workers)?;
    let (joint, variance_covariance) = (responses.len() > 1, fit.variance_covariance());
    let observed = joint.then(|| fit.observed_covariance(&variance_covariance));
    let (mut slopes, mut influence) = (Robj::from(()), Robj::from(()));
    if job.has("influence") {
        let through = joint.then_some(&variance_covariance);
        influence = convert::matrix(&refitter.influence(&fit, through, workers)?);
    } else if !joint {
        slopes = convert::matrix(&refitter.covariance_slopes(&fit, workers)?);
    }
    Ok(list!(
        coefficients = fit.coefficients.as_slice(),
        covariance = convert::matrix(observed.as_ref().unwrap_or(&fit.covariance)),
        loglik = fit.loglik,
        parameters = (fit.coefficients.len() + fit.identified(&variance_covariance)) as i32,
        status = convert::status(fit.status),
        evaluations = fit.evaluations as i32,
        cell_response = convert::indices(refitter.cells().iter().map(|cell| cell.response)),
        cell_visit = convert::indices(refitter.cells().iter().map(|cell| cell.visit)),
        cell_covariance = convert::matrix(fit.cell_covariance()),
        pair_counts = convert::matrix(&refitter.pair_counts()),
        entry_covariance = convert::matrix(&fit.entry_covariance(&variance_covariance)),
        variance_covariance = convert::matrix(&variance_covariance),
        slopes = slopes,
        influence = influence
    )
    .into())
}
