//! The scans over a panel's rows.

use crate::convert::{self, Job, from_one};
use engine::panel::{self, Column, Distinct, Layout, Visits};
use extendr_api::prelude::*;
use numeric::Workers;

/// The field `columns`: a list of vectors.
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

/// For each of the `groups`, the first row whose `group` it is, or NA.
pub fn first_in_groups(job: &Job, _: &Workers) -> numeric::Result<Robj> {
    let mut first = vec![i32::MIN; job.count("groups")];
    for (row, &group) in job.integers("group").iter().enumerate().rev() {
        if group > 0 {
            first[group as usize - 1] = row as i32 + 1;
        }
    }
    Ok(first.into())
}

/// The `group` of each of the `rows` of the `columns`, matrices taken apart, and each group's `first`
/// row. Text is compared by address: R keeps one copy of a string for each encoding.
pub fn distinct_rows(job: &Job, workers: &Workers) -> numeric::Result<Robj> {
    let rows = job.count("rows");
    let mut distinct = Distinct::new(rows);
    for vector in columns(job) {
        if let Ok(text) = Strings::try_from(&vector) {
            for text in text.as_slice().chunks(rows.max(1)) {
                // SAFETY: the pointer is not followed.
                distinct
                    .split(&|row| unsafe { text[row as usize].get() }.addr() as u64, workers)?;
            }
        } else {
            for column in column(&vector).split(rows) {
                distinct.split(&|row| column.key(row), workers)?;
            }
        }
    }
    Ok(list!(group = from_one(&distinct.group), first = from_one(&distinct.first)).into())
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
/// column of `uses` marks and, if there are categories, of its `coding` for the row's `group`. It
/// gets its `attributes` here, since R would copy it to set them.
pub fn multiply_columns(job: &Job, workers: &Workers) -> numeric::Result<Robj> {
    let (vectors, uses, rows) = (columns(job), job.integers("uses"), job.count("rows"));
    let columns: Vec<Column> = vectors.iter().flat_map(|cells| column(cells).split(rows)).collect();
    let coded = job.has("coding").then(|| (job.matrix("coding"), job.integers("group")));
    let mut design =
        convert::new_matrix(rows, job.count("terms"), workers, |term, rows, target| {
            if let Some((coding, group)) = coded {
                let (coding, cells) = (coding.column(term), target.iter_mut());
                cells
                    .zip(&group[rows.start..])
                    .for_each(|(cell, &g)| *cell = coding[g as usize - 1]);
            } else {
                target.fill(1.0);
            }
            let marked =
                columns.iter().zip(&uses[term * columns.len()..]).filter(|(_, used)| **used > 0);
            marked.for_each(|(column, _)| column.scale(rows.start, target));
        })?;
    for (name, value) in job.list("attributes").iter() {
        design.set_attrib(name, value).expect("the attributes fit the design");
    }
    Ok(design)
}
