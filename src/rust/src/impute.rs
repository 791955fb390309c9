//! Multiple imputation, and the analysis of each completed data set.

use crate::convert::{self, Job};
use crate::fit::ModelJob;
use crate::gee::GeeJob;
use engine::fit::{Internal, Kind, Refitter};
use engine::impute::{Analyses, Analysis, Completions};
use engine::impute::{Cells, Imputations, Long, Remarks, Series, Settings, Source};
use extendr_api::prelude::*;
use numeric::Workers;
use numeric::newton::Status;
use std::ops::Range;

/// Imputations on a schedule, by sequential regression or chained equations.
pub fn impute(job: &Job, workers: &Workers) -> numeric::Result<Robj> {
    let (responses, covariates) = (job.parts("responses"), job.matrix("covariates"));
    let long = Long {
        subjects: job.subjects(),
        visit: job.indices("visit"),
        visits: job.count("visits"),
        responses: responses.iter().map(series).collect(),
        covariates: covariates.columns(),
    };
    let source = match job.text("source") {
        "pmm" => Source::Matching,
        "propensity" => Source::Propensity,
        _ => Source::Model,
    };
    let (iterations, shift) = (job.count("iterations"), job.optional_reals("shift"));
    let settings = Settings { source, iterations, shift, carry: job.flag("carry") };
    let drawn = engine::impute::impute(&long, settings, job.seed("seed"), numbers(job), workers)?;
    Ok(imputations(&drawn))
}

/// Imputations from the joint model of a `mixed_job()`, whose fit left its `internal` estimates.
pub fn impute_jointly(job: &Job, workers: &Workers) -> numeric::Result<Robj> {
    let (model, internal, rows) = (ModelJob::new(job), job.part("internal"), job.indices("rows"));
    let fitted = Internal {
        at: internal.reals("at").to_vec(),
        covariance: internal.matrix("covariance").to_matrix(),
        nodes: Vec::new(),
    };
    let (model, shift, seed) = (model.model(), job.optional_reals("shift"), job.seed("seed"));
    let values =
        engine::impute::impute_jointly(&model, &fitted, &rows, shift, seed, numbers(job), workers)?;
    let values = convert::new_matrix(rows.len(), values.len(), workers, |k, rows, target| {
        target.copy_from_slice(&values[k][rows])
    })?;
    Ok(list!(cells = list!(cells(&rows, values))).into())
}

/// The imputations wanted: `count` of them, after the `done` that R already has.
fn numbers(job: &Job) -> Range<usize> {
    job.count("done")..job.count("done") + job.count("count")
}

fn series(job: &Job) -> Series<'_> {
    let visits = job.has("visits").then(|| job.indices("visits"));
    Series { family: job.family(), values: job.reals("values"), visits }
}

fn cells(rows: &[usize], values: Robj) -> Robj {
    list!(rows = convert::indices(rows.iter().copied()), values = values).into()
}

fn imputations(drawn: &Imputations) -> Robj {
    let remarked = |remark: fn(&Remarks) -> bool| {
        convert::indices(drawn.remarks.iter().filter(|r| remark(r)).map(|r| r.variable))
    };
    let describe = |Cells { rows, values }: &Cells| cells(rows, convert::matrix(values));
    let visits = drawn.variables.iter().map(|(_, visit)| visit.map_or(0, |v| v as i32 + 1));
    list!(
        cells = List::from_values(drawn.responses.iter().map(describe)),
        response = convert::indices(drawn.variables.iter().map(|&(response, _)| response)),
        visit = visits.collect::<Vec<_>>(),
        traced = convert::indices(drawn.traced.iter().copied()),
        trace = drawn.trace.as_slice(),
        averaged = remarked(|r| r.averaged),
        few = remarked(|r| r.few),
        extrapolated = remarked(|r| r.extrapolated)
    )
    .into()
}

/// Fits `model`, the job of a fitter of the given `kind`, to each completed outcome. The job's own
/// outcome is the first of them, and its fit starts the others.
pub fn analyse(job: &Job, workers: &Workers) -> numeric::Result<Robj> {
    let completions = Completions { rows: job.indices("rows"), imputed: job.matrix("values") };
    let analyse = match job.text("kind") {
        "mixed" => analyse_mixed,
        "mmrm" => analyse_marginal,
        _ => analyse_gee,
    };
    let analyses = analyse(&job.part("model"), &completions, workers)?;
    Ok(list!(
        estimates = analyses.estimates,
        covariance = convert::matrix(&analyses.covariance),
        failed = analyses.failed as i32,
        singular = analyses.singular as i32
    )
    .into())
}

fn analyse_mixed(job: &Job, all: &Completions, workers: &Workers) -> numeric::Result<Analyses> {
    let model = ModelJob::new(job);
    let model = model.model();
    Refitter::with(&model, crate::fit::options(job), workers, |refitter| {
        let labels = refitter.first.labels.iter().map(|label| label.kind);
        let pooled = labels.take_while(|kind| matches!(kind, Kind::Coefficient | Kind::Cut));
        let pooled: Vec<usize> = (0..pooled.count()).collect();
        all.analyse(model.responses[0].values, workers, |values, workers| {
            let fit = refitter.fit(values, workers)?;
            let covariance = fit.gls.as_ref().map_or(&fit.covariance, |gls| &gls.covariance);
            Ok(Analysis {
                estimates: fit.estimates.clone(),
                covariance: covariance.select(&pooled, &pooled),
                converged: fit.status == Status::Converged
                    && fit.diverged.is_empty()
                    && fit.settled,
                singular: fit.singular,
            })
        })
    })
}

fn analyse_marginal(job: &Job, all: &Completions, workers: &Workers) -> numeric::Result<Analyses> {
    let responses = job.parts("responses");
    let model = crate::marginal::model(job, &responses);
    let refitter = engine::marginal::Refitter::new(&model, workers)?;
    all.analyse(model.responses[0].values, workers, |values, workers| {
        let fit = refitter.fit(values, workers)?;
        let (estimates, converged) = (fit.coefficients, fit.status == Status::Converged);
        Ok(Analysis { estimates, covariance: fit.covariance, converged, singular: false })
    })
}

fn analyse_gee(job: &Job, all: &Completions, workers: &Workers) -> numeric::Result<Analyses> {
    let model = GeeJob::new(job);
    let model = model.model();
    let options = engine::gee::Options { start: None, small_sample: job.flag("small_sample") };
    all.analyse(model.values, workers, |values, workers| {
        let fit = engine::gee::Model { values, ..model }.fit(&options, workers)?;
        let (covariance, converged) = (fit.covariance(), fit.converged);
        Ok(Analysis { estimates: fit.coefficients, covariance, converged, singular: false })
    })
}
