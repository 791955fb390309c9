//! The scans over a panel's rows.

use crate::convert::{self, Job};
use engine::panel::{self, Column, Layout, Visits};
use extendr_api::prelude::*;
use numeric::Workers;

/// The field `columns`: a list of double, integer or logical vectors.
fn columns(job: &Job) -> Vec<Robj> {
    job.list("columns").values().collect()
}

fn column(vector: &Robj) -> Column<'_> {
    let integers = || Column::Integers(vector.as_integer_slice().expect("a column is numeric"));
    vector.as_real_slice().map_or_else(integers, Column::Reals)
}

/// From `columns`, the first being the subject: the `order` of the rows (NULL if they are in it),
/// the subjects' `sizes`, and for each column whether it `varies` within a subject, and its
/// `lowest` and `highest` value.
pub fn sort_rows(job: &Job, workers: &Workers) -> numeric::Result<Robj> {
    let vectors = columns(job);
    let keys: Vec<Column> = vectors.iter().map(column).collect();
    let layout = Layout::sort(keys[0], &keys[1..], workers)?;
    let order: Robj = if layout.order.is_sorted() { ().into() } else { from_one(&layout.order) };
    let (lowest, highest): (Vec<f64>, Vec<f64>) =
        keys.iter().map(|key| <(f64, f64)>::from(key.range())).unzip();
    let sizes: Vec<i32> = layout.sizes.iter().map(|&size| size as i32).collect();
    let varies = [vec![false], layout.varies].concat();
    Ok(list!(order = order, sizes = sizes, varies = varies, lowest = lowest, highest = highest)
        .into())
}

fn from_one(indices: &[u32]) -> Robj {
    let mut vector: Robj = Integers::new(indices.len()).into();
    let cells = vector.as_integer_slice_mut().expect("the vector holds integers");
    cells.iter_mut().zip(indices).for_each(|(cell, &index)| *cell = index as i32 + 1);
    vector
}

/// The sorted distinct `values`, or NULL if there are more than `most`.
pub fn few_values(job: &Job, _: &Workers) -> numeric::Result<Robj> {
    Ok(panel::few_values(job.reals("values"), job.count("most")).map_or(().into(), Robj::from))
}

/// The `schedule` in `time`, each row's `visit`, and whether one is `repeated`; NULL if times are
/// irregular, which they never are when `labelled`.
pub fn find_visits(job: &Job, _: &Workers) -> numeric::Result<Robj> {
    let found = Visits::of(job.reals("time"), job.count("most"), job.number("tolerance"));
    let Some(visits) = found else { return Ok(().into()) };
    let subjects = job.subjects();
    if !job.flag("labelled") && !visits.are_shared(&subjects) {
        return Ok(().into());
    }
    let (visit, repeated) = (from_one(&visits.visit), visits.repeat(&subjects));
    Ok(list!(schedule = visits.schedule, visit = visit, repeated = repeated).into())
}

/// The `columns`, matrices taken apart, with zero for each missing value.
pub fn zero_filled(job: &Job, workers: &Workers) -> numeric::Result<Robj> {
    let (given, rows) = (job.part("columns"), job.count("rows"));
    let columns: Vec<&[f64]> =
        given.all_reals().iter().flat_map(|x| x.chunks(rows.max(1))).collect();
    convert::new_columns(columns.len(), rows, workers, |k, target| {
        let cells = target.iter_mut().zip(columns[k]);
        cells.for_each(|(cell, &value)| *cell = if value.is_nan() { 0.0 } else { value });
    })
}

/// A design of `rows` rows: each term is the product of the `columns`, matrices taken apart, that its
/// column of `uses` marks. It gets its `attributes` here, since R would copy it to set them.
pub fn multiply_columns(job: &Job, workers: &Workers) -> numeric::Result<Robj> {
    let (vectors, uses, rows) = (columns(job), job.integers("uses"), job.count("rows"));
    let columns: Vec<Column> = vectors.iter().flat_map(|cells| column(cells).split(rows)).collect();
    let mut design =
        convert::new_matrix(rows, job.count("terms"), workers, |term, rows, target| {
            target.fill(1.0);
            let marked =
                columns.iter().zip(&uses[term * columns.len()..]).filter(|(_, used)| **used > 0);
            marked.for_each(|(column, _)| column.scale(rows.start, target));
        })?;
    for (name, value) in job.list("attributes").iter() {
        design.set_attrib(name, value).expect("the attributes fit the design");
    }
    Ok(design)
}
