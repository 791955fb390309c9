//! R's lists and vectors as the engine's types, and back. R has validated the data, so a field
//! that is absent or of the wrong type is a fault of the package, and panics.

use crate::memory::ask_for_huge_pages;
use engine::family::Family;
use engine::subjects::{Subjects, Tally};
use extendr_api::prelude::*;
use extendr_api::rtype_to_sxp;
use numeric::newton::Status;
use numeric::{Columns, Matrix, Workers};
use std::ops::Range;

const PART_ROWS: usize = 1 << 15;

/// A named R list. Vectors and matrices are borrowed from it, not copied.
pub struct Job {
    fields: Vec<(&'static str, Robj)>,
}

impl Job {
    pub fn new(list: List) -> Self {
        Self { fields: list.iter().filter(|(_, value)| !value.is_null()).collect() }
    }

    /// Whether the field is there and not NULL.
    pub fn has(&self, name: &str) -> bool {
        self.fields.iter().any(|(field, _)| *field == name)
    }

    fn read<'a, T>(&'a self, name: &str, read: impl FnOnce(&'a Robj) -> Option<T>) -> T {
        let field = self.fields.iter().find(|(field, _)| *field == name);
        let value = field.and_then(|(_, value)| read(value));
        value.unwrap_or_else(|| panic!("field `{name}` is absent or of the wrong type"))
    }

    /// A double vector; NA arrives as NaN.
    pub fn reals(&self, name: &str) -> &[f64] {
        self.read(name, Robj::as_real_slice)
    }

    /// Every field, each a double vector.
    pub fn all_reals(&self) -> Vec<&[f64]> {
        self.fields.iter().map(|(_, value)| value.as_real_slice().expect("doubles")).collect()
    }

    pub fn optional_reals(&self, name: &str) -> Option<&[f64]> {
        self.has(name).then(|| self.reals(name))
    }

    pub fn integers(&self, name: &str) -> &[i32] {
        self.read(name, Robj::as_integer_slice)
    }

    /// An integer vector of R's indices, counted from zero.
    pub fn indices(&self, name: &str) -> Vec<usize> {
        self.integers(name).iter().map(|&index| index as usize - 1).collect()
    }

    /// One number, double or integer.
    pub fn number(&self, name: &str) -> f64 {
        self.read(name, |value| value.as_real().or(value.as_integer().map(f64::from)))
    }

    pub fn count(&self, name: &str) -> usize {
        self.number(name) as usize
    }

    /// A seed from `engine_seed()`.
    pub fn seed(&self, name: &str) -> u64 {
        self.number(name) as u64
    }

    pub fn flag(&self, name: &str) -> bool {
        self.read(name, Robj::as_bool)
    }

    pub fn text(&self, name: &str) -> &str {
        self.read(name, |value| value.as_str())
    }

    pub fn texts(&self, name: &str) -> Vec<&str> {
        self.read(name, Robj::as_str_vector)
    }

    /// A double matrix.
    pub fn matrix(&self, name: &str) -> Columns<'_> {
        self.read(name, |value| {
            Some(Columns::new(value.nrows(), value.ncols(), value.as_real_slice()?))
        })
    }

    /// A list of vectors.
    pub fn list(&self, name: &str) -> List {
        self.read(name, Robj::as_list)
    }

    /// A named list.
    pub fn part(&self, name: &str) -> Job {
        Job::new(self.read(name, Robj::as_list))
    }

    /// A list of named lists.
    pub fn parts(&self, name: &str) -> Vec<Job> {
        self.read(name, |value| {
            value.as_list()?.values().map(|part| part.as_list().map(Job::new)).collect()
        })
    }

    /// From the integer field `sizes`, each subject's number of rows, and the optional `tallies`,
    /// in which a negative number counts exclusions.
    pub fn subjects(&self) -> Subjects {
        let sizes = self.integers("sizes").iter().map(|&size| size as usize);
        let tally = |&n: &f64| if n < 0.0 { Tally::Excluded(-n) } else { Tally::Copies(n) };
        let mut subjects = Subjects::from_sizes(sizes);
        subjects.tallies.extend(self.optional_reals("tallies").into_iter().flatten().map(tally));
        subjects
    }

    /// From the field `family` and, for a categorical one, the number of `levels`.
    pub fn family(&self) -> Family {
        let levels = if self.has("levels") { self.count("levels") } else { 0 };
        Family::named(self.text("family"), levels).expect("the family exists")
    }
}

pub fn reals(values: &[f64]) -> Robj {
    let mut vector = unwritten(values.len());
    cells(&mut vector).copy_from_slice(values);
    vector
}

pub fn matrix(matrix: &Matrix) -> Robj {
    let mut value = reals(&matrix.values);
    value.set_attrib(dim_symbol(), [matrix.rows as i32, matrix.cols as i32]).expect("sizes agree");
    value
}

/// A double vector whose `cells` must all be written. The threads that do so then share the cost
/// of its fresh memory.
fn unwritten(length: usize) -> Robj {
    let mut vector = Robj::alloc_vector(rtype_to_sxp(Rtype::Doubles), length);
    ask_for_huge_pages(cells(&mut vector).as_mut_ptr().cast(), length * size_of::<f64>());
    vector
}

fn cells(vector: &mut Robj) -> &mut [f64] {
    vector.as_real_slice_mut().expect("the vector holds doubles")
}

/// A double matrix, which `write` fills a range of rows of a column at a time.
pub fn new_matrix(
    rows: usize,
    cols: usize,
    workers: &Workers,
    write: impl Fn(usize, Range<usize>, &mut [f64]) + Sync,
) -> numeric::Result<Robj> {
    let mut matrix = unwritten(rows * cols);
    let columns = cells(&mut matrix).chunks_mut(rows.max(1)).enumerate();
    let parts = columns.flat_map(|(j, column)| {
        (0..).step_by(PART_ROWS).zip(column.chunks_mut(PART_ROWS)).map(move |part| (j, part))
    });
    workers.map_items(parts, (2 * rows * cols) as f64, |(j, (first, target))| {
        write(j, first..first + target.len(), target);
        Ok(())
    })?;
    matrix.set_attrib(dim_symbol(), [rows as i32, cols as i32]).expect("sizes agree");
    Ok(matrix)
}

/// A list of `count` double vectors of this many `rows`, each of which `write` fills.
pub fn new_columns(
    count: usize,
    rows: usize,
    workers: &Workers,
    write: impl Fn(usize, &mut [f64]) + Sync,
) -> numeric::Result<Robj> {
    let mut columns: Vec<Robj> = (0..count).map(|_| unwritten(rows)).collect();
    let targets = columns.iter_mut().map(cells).enumerate();
    workers.map_items(targets, (3 * count * rows) as f64, |(k, target)| {
        write(k, target);
        Ok(())
    })?;
    Ok(List::from_values(columns).into())
}

/// Indices counted from one, as R does.
pub fn indices(indices: impl IntoIterator<Item = usize>) -> Robj {
    indices.into_iter().map(|index| index as i32 + 1).collect::<Vec<_>>().into()
}

/// The same for a long vector of rows.
pub fn from_one(indices: &[u32]) -> Robj {
    let mut vector = Robj::alloc_vector(rtype_to_sxp(Rtype::Integers), indices.len());
    let cells = vector.as_integer_slice_mut().expect("the vector holds integers");
    ask_for_huge_pages(cells.as_mut_ptr().cast(), size_of_val(cells));
    cells.iter_mut().zip(indices).for_each(|(cell, &index)| *cell = index as i32 + 1);
    vector
}

pub fn status(status: Status) -> &'static str {
    match status {
        Status::Converged => "converged",
        Status::IterationLimit => "iteration_limit",
        Status::Stalled => "stalled",
    }
}
