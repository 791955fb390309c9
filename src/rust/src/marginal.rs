//! Marginal models: the MMRM, and the Kronecker and unstructured joint models.

use crate::convert::{self, Job};
use engine::marginal::{Model, Refitter, Response, Structure, Within};
use extendr_api::prelude::*;
use numeric::{Columns, Workers};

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
        Some("unstructured") => Structure::Kronecker(Within::Unstructured),
        Some(other) => panic!("unknown `within`: {other}"),
    };
    Model {
        subjects: job.subjects(),
        visit: job.indices("visit"),
        responses: responses.iter().map(response).collect(),
        structure,
        reml: job.flag("reml"),
    }
}

/// An MMRM takes its covariance as known and has Satterthwaite's degrees of freedom, as in mmrm
/// and SAS. A joint model uses the observed information of all parameters.
pub fn fit(job: &Job, workers: &Workers) -> numeric::Result<Robj> {
    let responses = job.parts("responses");
    let (refitter, fit) = Refitter::with_fit(&model(job, &responses), workers)?;
    let (joint, variance_covariance) = (responses.len() > 1, fit.variance_covariance());
    let mut covariance = fit.estimate_covariance(&variance_covariance, joint);
    if job.flag("sandwich") {
        covariance = covariance.sandwich(&refitter.score_products(&fit, workers)?);
    }
    let mut gls = Robj::from(());
    if !joint {
        let (slopes, size) = (refitter.covariance_slopes(&fit, workers)?, fit.coefficients.len());
        let slope = |k| convert::matrix(&Columns::new(size, size, slopes.column(k)).to_matrix());
        gls = Robj::from(list!(
            covariance = convert::matrix(&fit.covariance),
            slopes = List::from_values((0..slopes.cols).map(slope)),
            variance_covariance = convert::matrix(&variance_covariance)
        ));
    }
    Ok(Robj::from(list!(
        estimates = fit.estimates(),
        covariance = convert::matrix(&covariance),
        loglik = fit.loglik,
        parameters = (fit.coefficients.len() + fit.identified(&variance_covariance)) as i32,
        status = convert::status(fit.status),
        evaluations = fit.evaluations as i32,
        cell_response = convert::indices(refitter.cells().iter().map(|cell| cell.response)),
        cell_visit = convert::indices(refitter.cells().iter().map(|cell| cell.visit)),
        cell_covariance = convert::matrix(fit.cell_covariance()),
        pair_counts = convert::matrix(&refitter.pair_counts()),
        gls = gls
    )))
}
