//! Tasks on informative visits.

use crate::convert::{self, Job};
use crate::fit::{self, ModelJob};
use engine::subjects::Subjects;
use engine::visits::condense::{Rows, condense};
use engine::visits::intensity::Risk;
use engine::visits::limits::{CellLimits, limits};
use engine::visits::scenario::{Link, Predictor, Process, Scenario};
use engine::visits::score::score_test;
use engine::visits::simulate::{Draws, Request, simulate};
use engine::visits::spans::Spans;
use engine::visits::weighting::{Visits, fit_weighted};
use extendr_api::prelude::*;
use numeric::{Matrix, Result, Workers};

fn flags(job: &Job, name: &str) -> Vec<bool> {
    job.integers(name).iter().map(|&flag| flag != 0).collect()
}

fn scenario<'a>(job: &'a Job, scheduled: &'a [bool]) -> Scenario<'a> {
    let predictor =
        |fixed, random| Predictor { fixed: job.reals(fixed), random: job.matrix(random) };
    let process = Process {
        link: if job.text("link") == "log" { Link::Log } else { Link::Logit },
        baseline: job.reals("baseline"),
        factor: job.reals("factor"),
        mean: job.number("mean"),
        response_scale: job.text("scale") == "response",
        effects: job.reals("effects"),
        lagged: job.number("lagged"),
        lag: job.count("lag"),
        last_seen: job.number("last_seen"),
        frailty: job.number("frailty"),
        scheduled,
    };
    let (now, earlier) = (predictor("fixed", "random"), predictor("fixed_lag", "random_lag"));
    Scenario { family: job.family(), sigma: job.number("sigma"), now, earlier, process }
}

/// One field of all chunks, end to end. Each chunk's part is freed once it is copied.
fn joined<T>(chunks: &mut [Draws], field: impl Fn(&mut Draws) -> &mut Vec<T>) -> Vec<T> {
    let mut whole = Vec::with_capacity(chunks.iter_mut().map(|chunk| field(chunk).len()).sum());
    chunks.iter_mut().for_each(|chunk| whole.extend(std::mem::take(field(chunk))));
    whole
}

pub fn simulate_visits(job: &Job, workers: &Workers) -> Result<Robj> {
    let request = Request {
        seed: job.seed("seed"),
        skipped: job.count("skipped"),
        profiles: job.integers("profiles"),
        keep_all: job.flag("keep_all"),
        keep_effects: job.flag("keep_effects"),
    };
    let chunks = &mut simulate(&scenario(job, &flags(job, "scheduled")), &request, workers)?;
    let fields = list!(
        subject = joined(chunks, |chunk| &mut chunk.subject),
        time = joined(chunks, |chunk| &mut chunk.time),
        outcome = joined(chunks, |chunk| &mut chunk.outcome),
        observed = joined(chunks, |chunk| &mut chunk.observed),
        effects = joined(chunks, |chunk| &mut chunk.effects),
        cut_off = chunks.iter().map(|chunk| chunk.cut_off as f64).sum::<f64>()
    );
    Ok(fields.into())
}

pub fn visit_limits(job: &Job, workers: &Workers) -> Result<Robj> {
    let cells = limits(&scenario(job, &flags(job, "scheduled")), workers)?;
    let column = |field: fn(&CellLimits) -> f64| cells.iter().map(field).collect::<Vec<_>>();
    let fields = list!(
        rate = column(|cell| cell.rate),
        complete = column(|cell| cell.complete),
        exact = column(|cell| cell.exact),
        shift = column(|cell| cell.shift),
        closed_form = column(|cell| cell.closed_form)
    );
    Ok(fields.into())
}

fn risk<'a>(job: &'a Job, subjects: &'a Subjects) -> Risk<'a> {
    Risk {
        subjects,
        family: job.family(),
        events: job.reals("event"),
        design: job.matrix("x"),
        offset: job.optional_reals("offset"),
    }
}

pub fn node_rows(job: &Job, _: &Workers) -> Result<Robj> {
    let spans = Spans {
        from: job.reals("from"),
        to: job.reals("to"),
        edges: job.reals("edges"),
        first: &job.indices("first"),
        pieces: job.integers("pieces"),
        nodes: job.count("nodes"),
    };
    let rows = spans.rows(&job.indices("span"), job.reals("time"), job.number("instant"));
    let fields = list!(
        span = convert::from_one(&rows.span),
        time = convert::reals(&rows.time),
        offset = convert::reals(&rows.offset),
        row_of_visit = convert::from_one(&rows.visits)
    );
    Ok(fields.into())
}

pub fn visit_score(job: &Job, workers: &Workers) -> Result<Robj> {
    let (model, rows) = (ModelJob::new(job), job.part("risk"));
    let subjects = rows.subjects();
    let (risk, nodes) = (risk(&rows, &subjects), fit::options(job).nodes);
    let scores = score_test(&model.model(), &risk, rows.matrix("z"), nodes, workers)?;
    let variance = convert::matrix(&scores.variance);
    Ok(list!(null = fit::result(&scores.null), total = scores.total, variance = variance).into())
}

pub fn visit_weighting(job: &Job, workers: &Workers) -> Result<Robj> {
    let (rows, subjects) = (job.part("risk"), job.subjects());
    let visits = Visits {
        subjects: &subjects,
        family: job.family(),
        values: job.reals("values"),
        design: job.matrix("x"),
        offset: job.optional_reals("offset"),
        events: job.integers("events").iter().map(|&row| (row as usize).checked_sub(1)).collect(),
    };
    let stabiliser = job.matrix("stabiliser");
    let fit = fit_weighted(&visits, &risk(&rows, &rows.subjects()), stabiliser, workers)?;
    let fields = list!(
        coefficients = fit.coefficients,
        covariance = convert::matrix(&fit.covariance),
        weights = fit.weights,
        intensity = fit.intensity,
        intensity_covariance = convert::matrix(&fit.intensity_covariance),
        converged = fit.converged
    );
    Ok(fields.into())
}

pub fn condense_risk(job: &Job, workers: &Workers) -> Result<Robj> {
    let given = Rows {
        subjects: &job.subjects(),
        time: job.reals("time"),
        exposure: job.reals("exposure"),
        design: job.matrix("design"),
        visits: &flags(job, "visits"),
    };
    let subjects = condense(&given, workers)?;
    let rows: Vec<_> = subjects.iter().flatten().collect();
    let design = Matrix::from_fn(rows.len(), given.design.cols, |row, col| rows[row].design[col]);
    let fields = list!(
        sizes = subjects.iter().map(|rows| rows.len() as i32).collect_robj(),
        source = rows.iter().map(|row| row.source.map(|source| source as i32 + 1)).collect_robj(),
        exposure = rows.iter().map(|row| row.exposure).collect_robj(),
        design = convert::matrix(&design)
    );
    Ok(fields.into())
}
