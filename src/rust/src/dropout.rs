//! The dropout model: histories, tests and weighting.

use crate::convert::{self, Job};
use crate::gee::{GeeJob, describe};
use engine::dropout::hazard::{Group, GroupFit, Hazard, Test};
use engine::dropout::weighting::Problem;
use engine::dropout::weights::Stage;
use engine::dropout::{history::Past, relevance};
use engine::regression::Penalty;
use extendr_api::prelude::*;
use numeric::{Failure, Result, Workers};

/// A column for each name in `wanted`.
pub fn history(job: &Job, workers: &Workers) -> Result<Robj> {
    let (subjects, values) = (job.subjects(), job.reals("values"));
    let past = |name| Past::named(name).expect("R asks for what exists");
    let wanted: Vec<Past> = job.texts("wanted").into_iter().map(past).collect();
    convert::new_columns(wanted.len(), values.len(), workers, |k, target| {
        wanted[k].write(&subjects, values, target)
    })
}

fn groups(job: &Job) -> Vec<Group> {
    let read = |group: &Job| Group {
        rows: group.indices("rows"),
        columns: group.indices("columns"),
        tested: group.has("tested").then(|| group.count("tested")),
        start: group.optional_reals("start").map(<[f64]>::to_vec),
    };
    job.parts("groups").iter().map(read).collect()
}

fn describe_hazard(fitted: &GroupFit) -> List {
    list!(
        coefficients = &fitted.fit.coefficients,
        covariance = convert::matrix(&fitted.fit.covariance()),
        kept = convert::indices(fitted.fit.kept.iter().copied()),
        rows = fitted.rows.len() as i32,
        loglik = fitted.fit.loglik,
        penalised = fitted.penalty != Penalty::None
    )
}

/// A list with NULL for each `None`.
fn each<T>(items: &[Option<T>], describe: impl Fn(&T) -> List) -> Robj {
    let describe =
        |item: &Option<T>| item.as_ref().map_or(().into(), |item| Robj::from(describe(item)));
    List::from_values(items.iter().map(describe)).into()
}

pub fn tests(job: &Job, workers: &Workers) -> Result<Robj> {
    let (x, periods, groups) = (job.part("x"), job.indices("periods"), groups(job));
    let hazard = Hazard { x: &x.all_reals(), missed: job.reals("missed"), periods: &periods };
    let cost = groups.iter().map(|group| 500.0 * group.rows.len() as f64).sum();
    let required = job.flag("required");
    let tests = workers.map_nested(groups.len(), cost, |k, workers| {
        match hazard.test(&groups[k], workers) {
            Err(Failure::Refused { .. }) if !required => Ok(None),
            outcome => outcome,
        }
    })?;
    Ok(each(&tests, |test: &Test| {
        let statistics = [test.likelihood_ratio, test.wald, test.score];
        list!(fit = describe_hazard(&test.full), df = test.df as i32, statistics = statistics)
    }))
}

pub fn relevance(job: &Job, workers: &Workers) -> Result<Robj> {
    let (x, tested, rows) = (job.part("x"), job.count("tested"), job.indices("rows"));
    let found = relevance::relevance(&x.all_reals(), tested, job.reals("values"), &rows, workers)?;
    let numbers = found.map(|r| [r.statistic, r.df[0] as f64, r.df[1] as f64, r.partial_r_squared]);
    Ok(numbers.unwrap_or([f64::na(); 4]).into())
}

pub fn weighting(job: &Job, workers: &Workers) -> Result<Robj> {
    let (analysis, stages, periods) =
        (job.part("analysis"), job.parts("stages"), job.indices("periods"));
    let (analysis, x) = (GeeJob::new(&analysis), job.part("x"));
    let x = x.all_reals();
    let stages = stages.iter().map(|stage| Stage {
        hazard: Hazard { x: &x, missed: stage.reals("missed"), periods: &periods },
        groups: groups(stage),
        longest_gap: stage.count("longest_gap"),
        predictors: stage.indices("predictors"),
    });
    let problem = Problem {
        model: analysis.model(),
        stages: stages.collect(),
        predictors_ahead: job.indices("predictors_ahead"),
        drivers: job.indices("drivers"),
        doubly_robust: job.flag("doubly_robust"),
    };
    let estimate = problem.solve(workers)?;
    let last = estimate.weights.stages.last().expect("the outcome is a stage");
    let hazards = each(&last.fits, describe_hazard);
    Ok(list!(fit = describe(&estimate.fit), weights = &estimate.weights.total, hazards = hazards)
        .into())
}
