//! The bridge between R and the engine: it converts, catches panics and polls for interrupts.
//! It holds no statistics.

mod convert;
mod dropout;
mod fit;
mod gee;
mod impute;
mod interrupt;
mod marginal;
mod memory;
mod panel;
mod progress;
mod spline;
mod visits;

use convert::Job;
use extendr_api::prelude::*;
use numeric::{Failure, Workers};
use std::panic::{AssertUnwindSafe, catch_unwind};

type Task = fn(&Job, &Workers) -> numeric::Result<Robj>;

/// Everything that R can ask for, by the name that it passes to `engine()`.
#[rustfmt::skip]
const TASKS: &[(&str, Task)] = &[
    ("aliased_columns", aliased_columns),
    ("distinct_rows", panel::distinct_rows),
    ("dropout_history", dropout::history),
    ("dropout_relevance", dropout::relevance),
    ("dropout_tests", dropout::tests),
    ("dropout_weighting", dropout::weighting),
    ("fit_gee", gee::fit),
    ("few_values", panel::few_values),
    ("find_ranks", spline::find_ranks),
    ("find_visits", panel::find_visits),
    ("first_in_groups", panel::first_in_groups),
    ("condense_risk", visits::condense_risk),
    ("fit_mixed", fit::fit_mixed),
    ("fit_marginal", marginal::fit),
    ("impute", impute::impute),
    ("impute_analyse", impute::analyse),
    ("impute_jointly", impute::impute_jointly),
    ("interpolate", spline::interpolate),
    ("multiply_columns", panel::multiply_columns),
    ("node_rows", visits::node_rows),
    ("simulate_visits", visits::simulate_visits),
    ("sort_rows", panel::sort_rows),
    ("spline_columns", spline::columns),
    ("visit_limits", visits::visit_limits),
    ("visit_score", visits::visit_score),
    ("visit_weighting", visits::visit_weighting),
    ("zero_filled", panel::zero_filled),
];

/// The columns of `x`, from one, that the earlier ones explain on the given `rows`.
fn aliased_columns(job: &Job, workers: &Workers) -> numeric::Result<Robj> {
    let x = job.matrix("x");
    let basis = numeric::basis::Basis::of(&x.columns(), &job.indices("rows"), workers)?;
    Ok(convert::indices((0..x.cols).filter(|col| !basis.kept.contains(col))))
}

/// Failures go back as data: extendr would hand their text to R as a format string.
#[extendr]
fn run_task(task: &str, job: List, threads: i32, portable: bool, progress: bool) -> List {
    numeric::lanes::use_portable_kernels(portable);
    let mut line = progress.then(progress::Line::new);
    let poll = move |progress| {
        line.iter_mut().for_each(|line| line.show(progress));
        interrupt::pending()
    };
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let (_, run) = TASKS.iter().find(|(name, _)| *name == task).expect("the task exists");
        run(&Job::new(job), &Workers::new(threads as usize, poll))
    }));
    match outcome {
        Ok(Ok(value)) => list!(value = value),
        Ok(Err(Failure::Interrupted)) => {
            list!(failure = "interrupted", error = interrupt::take_error().unwrap_or_default())
        }
        Ok(Err(Failure::Refused { code, index })) => {
            list!(failure = code, index = convert::indices(index))
        }
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            list!(failure = "panic", detail = text.or(panic.downcast_ref::<&str>().copied()))
        }
    }
}

extendr_module! {
    mod auxlong;
    fn run_task;
}
