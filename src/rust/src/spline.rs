//! Quantiles and splines of long columns.

use crate::convert::{self, Job};
use engine::spline::{self, Spline};
use extendr_api::prelude::*;
use numeric::{Result, Workers};

/// Where the `values` of the given rising `ranks` first stand.
pub fn find_ranks(job: &Job, workers: &Workers) -> Result<Robj> {
    let values = job.reals("values");
    let ranked = spline::order_statistics(&mut values.to_vec(), &job.indices("ranks"));
    let cost = (ranked.len() * values.len()) as f64 / 2.0;
    let place = |found: f64| Ok(values.iter().take_while(|&&value| value != found).count());
    Ok(convert::indices(workers.map_items(ranked, cost, place)?))
}

/// For each of `columns`, the list of its spline's columns, with up to `knots` from the `rows`.
pub fn columns(job: &Job, workers: &Workers) -> Result<Robj> {
    let (given, rows, knots) = (job.part("columns"), job.indices("rows"), job.integers("knots"));
    let given = given.all_reals();
    let cost = 10.0 * given.iter().map(|column| column.len()).sum::<usize>() as f64;
    let splines =
        workers.map(given.len(), cost, |j| Ok(Spline::new(given[j], &rows, knots[j] as usize)))?;
    let basis = |(spline, values): (&Spline, &&[f64])| {
        let write = |k, target: &mut [f64]| spline.column(k, values, target);
        convert::new_columns(spline.size(), values.len(), workers, write)
    };
    Ok(List::from_values(splines.iter().zip(&given).map(basis).collect::<Result<Vec<_>>>()?).into())
}

/// A matrix with a row for each of `points`, and a column for each of `values` and `slopes`.
pub fn interpolate(job: &Job, workers: &Workers) -> Result<Robj> {
    let (knots, points) = (job.reals("knots"), job.reals("points"));
    let (values, slopes) = (job.matrix("values"), job.matrix("slopes"));
    convert::new_matrix(points.len(), values.cols, workers, |j, rows, target| {
        spline::interpolate(knots, values.column(j), slopes.column(j), &points[rows], target)
    })
}
