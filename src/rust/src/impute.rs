//! Multiple imputation, and the analysis of each completed data set.

use crate::convert::{self, Job};
use engine::impute::{Cells, Imputations, Long, Remarks, Series, Settings, Source};
use extendr_api::prelude::*;
use numeric::Workers;
use std::ops::Range;

/// Imputations on a schedule, by sequential regression or chained equations.
pub fn impute(job: &Job, workers: &Workers) -> numeric::Result<Robj> {
    let (responses, covariates) = (job.parts("responses"), job.matrix("covariates"));
    let long = Long {
        subjects: job.subjects(),
        visit: job.indices("visit"),
        visits: job.count("visits"),
        responses: responses.iter().map(series).collect(),
        covariates: (0..covariates.cols).map(|col| covariates.column(col)).collect(),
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

/// The imputations wanted: `count` of them, after the `done` that R already has.
fn numbers(job: &Job) -> Range<usize> {
    job.count("done")..job.count("done") + job.count("count")
}

fn series(job: &Job) -> Series<'_> {
    let visits = job.has("visits").then(|| job.indices("visits"));
    Series { family: job.family(), values: job.reals("values"), visits }
}

fn cells(Cells { rows, values }: &Cells) -> Robj {
    list!(rows = convert::indices(rows.iter().copied()), values = convert::matrix(values)).into()
}

fn imputations(drawn: &Imputations) -> Robj {
    let remarked = |remark: fn(&Remarks) -> bool| {
        convert::indices(drawn.remarks.iter().filter(|r| remark(r)).map(|r| r.variable))
    };
    let visits = drawn.variables.iter().map(|(_, visit)| visit.map_or(0, |v| v as i32 + 1));
    list!(
        cells = List::from_values(drawn.responses.iter().map(cells)),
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
