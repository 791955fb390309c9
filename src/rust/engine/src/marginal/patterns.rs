//! The rows, reduced once to cross-products per missingness pattern.
//!
//! Over the n subjects of a pattern, the design's columns at all its cells span only a few
//! dimensions k: one for each subject-level covariate, more for time-varying ones. With an
//! orthonormal basis Q of that span, the k "pseudo-subjects" Q'X and Q'Y, and the scatter of what
//! is left of Y, have the cross-products of the n real ones.

use super::{Model, Response, Structure, triangle};
use numeric::basis::Basis;
use numeric::lanes::{add_scaled, dot, vectorised};
use numeric::{Columns, Failure, Matrix, Result, Workers};
use std::collections::BTreeMap;

/// The Hessian in a free covariance's entries grows with the fourth power of the cells.
pub const MAX_CELLS: usize = 40;
/// A column adds no dimension if the basis leaves less than this share of its length.
const SPAN_TOLERANCE: f64 = 1e-12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    pub response: usize,
    pub visit: usize,
}

/// The subjects seen in the same cells.
pub struct Pattern {
    pub cells: Vec<usize>,
    pub subjects: Vec<usize>,
    /// For each of `cells`, the subjects' rows.
    pub rows: Vec<Vec<usize>>,
    /// Q: subjects by pseudo-subjects.
    span: Matrix,
    /// (cells x pseudo-subjects) by coefficients, with the cells varying fastest.
    pub x: Matrix,
}

/// A pattern's responses.
pub struct Projection {
    /// Cells by pseudo-subjects.
    pub y: Matrix,
    /// The cross-products of the part of the responses outside the span.
    pub scatter: Matrix,
}

pub struct Design {
    /// By response, then by visit.
    pub cells: Vec<Cell>,
    pub patterns: Vec<Pattern>,
    /// Response r has coefficients `bounds[r]..bounds[r + 1]`.
    pub bounds: Vec<usize>,
    /// The patterns hold the design on this basis.
    pub basis: Basis,
}

impl Design {
    pub fn new(model: &Model, workers: &Workers) -> Result<Self> {
        let cells = cells_of(model);
        let mut bounds = vec![0];
        model.responses.iter().for_each(|r| bounds.push(bounds[bounds.len() - 1] + r.x.cols));
        let cost = (model.visit.len() * bounds[bounds.len() - 1] * 4) as f64;
        let mut patterns =
            workers.map_items(group_subjects(model, &cells), cost, |mut pattern| {
                pattern.reduce_design(model, &cells, &bounds, workers)?;
                Ok(pattern)
            })?;
        let basis = common_basis(&patterns, workers)?;
        patterns.iter_mut().for_each(|pattern| pattern.x = pattern.x.times(&basis.transform));
        Ok(Self { cells, patterns, bounds, basis })
    }

    pub fn coefficients(&self) -> usize {
        self.basis.kept.len()
    }

    pub fn observations(&self) -> usize {
        self.patterns.iter().map(|pattern| pattern.cells.len() * pattern.subjects.len()).sum()
    }

    pub fn pair_counts(&self) -> Matrix {
        let mut counts = vec![0.0; triangle::length(self.cells.len())];
        for Pattern { cells, subjects, .. } in &self.patterns {
            let count = Matrix::from_fn(cells.len(), cells.len(), |_, _| subjects.len() as f64);
            triangle::add(&mut counts, cells, &count);
        }
        triangle::unpack(&counts, self.cells.len())
    }
}

/// The cells that someone was seen in; under a Kronecker covariance, all responses at such visits.
fn cells_of(model: &Model) -> Vec<Cell> {
    let visits = model.visit.iter().max().map_or(0, |last| last + 1);
    let mut seen = vec![vec![false; visits]; model.responses.len()];
    for (seen, response) in seen.iter_mut().zip(&model.responses) {
        model.visit.iter().zip(response.values).for_each(|(&v, y)| seen[v] |= !y.is_nan());
    }
    let wanted = |cell: &Cell| match model.structure {
        Structure::Unstructured => seen[cell.response][cell.visit],
        Structure::Kronecker(_) => seen.iter().any(|seen| seen[cell.visit]),
    };
    let all = (0..seen.len()).flat_map(|response| (0..visits).map(move |v| (response, v)));
    let cells: Vec<Cell> =
        all.map(|(response, visit)| Cell { response, visit }).filter(wanted).collect();
    assert!(cells.len() <= MAX_CELLS, "R refuses more cells");
    cells
}

/// The patterns, without their designs.
fn group_subjects(model: &Model, cells: &[Cell]) -> Vec<Pattern> {
    let mut patterns = BTreeMap::new();
    let mut row_at = vec![None; model.visit.iter().max().map_or(0, |last| last + 1)];
    for (subject, rows) in model.subjects.iter().enumerate() {
        rows.clone().for_each(|row| row_at[model.visit[row]] = Some(row));
        let seen = cells.iter().enumerate().filter_map(|(index, cell)| {
            let row = row_at[cell.visit]?;
            (!model.responses[cell.response].values[row].is_nan()).then_some((index, row))
        });
        let key = seen.clone().fold(0_u64, |key, (index, _)| key | 1 << index);
        if key != 0 {
            let pattern = patterns.entry(key).or_insert_with(|| Pattern::of(key));
            pattern.subjects.push(subject);
            pattern.rows.iter_mut().zip(seen).for_each(|(rows, (_, row))| rows.push(row));
        }
        rows.for_each(|row| row_at[model.visit[row]] = None);
    }
    patterns.into_values().collect()
}

fn common_basis(patterns: &[Pattern], workers: &Workers) -> Result<Basis> {
    let size = patterns.first().ok_or(Failure::because("no_values"))?.x.cols;
    let stack = |j: usize| patterns.iter().flat_map(|p| p.x.column(j)).copied().collect();
    let stacked: Vec<Vec<f64>> = (0..size).map(stack).collect();
    let rows: Vec<usize> = (0..patterns.iter().map(|pattern| pattern.x.rows).sum()).collect();
    let columns: Vec<&[f64]> = stacked.iter().map(Vec::as_slice).collect();
    let basis = Basis::of(&columns, &rows, workers)?;
    basis.first_aliased().map_or(Ok(basis), |column| Err(Failure::at("aliased", column)))
}

impl Pattern {
    /// Bit c of `key` says whether cell c was seen.
    fn of(key: u64) -> Self {
        let cells: Vec<usize> = (0..MAX_CELLS).filter(|cell| key >> cell & 1 == 1).collect();
        let (rows, subjects) = (vec![Vec::new(); cells.len()], Vec::new());
        Self { cells, subjects, rows, span: Matrix::default(), x: Matrix::default() }
    }

    pub fn pseudo_subjects(&self) -> usize {
        self.span.cols
    }

    /// A matrix laid out as `x`, seen as cells by (pseudo-subjects x coefficients).
    pub fn by_cells<'a>(&self, matrix: &'a Matrix) -> Columns<'a> {
        Columns::new(self.cells.len(), self.pseudo_subjects() * matrix.cols, &matrix.values)
    }

    fn reduce_design(
        &mut self,
        model: &Model,
        cells: &[Cell],
        bounds: &[usize],
        workers: &Workers,
    ) -> Result<()> {
        self.span = Matrix::zeros(self.subjects.len(), 0);
        let (mut found, mut column) = (Vec::new(), Vec::new());
        for (position, rows) in self.rows.iter().enumerate() {
            let response = cells[self.cells[position]].response;
            let x = model.responses[response].x;
            for j in 0..x.cols {
                workers.check()?;
                let source = x.column(j);
                column.clear();
                column.extend(rows.iter().map(|&row| source[row]));
                found.push((position, bounds[response] + j, extend(&mut self.span, &mut column)));
            }
        }
        self.x = Matrix::zeros(self.cells.len() * self.span.cols, bounds[bounds.len() - 1]);
        for (position, coefficient, coordinates) in found {
            for (pseudo, value) in coordinates.into_iter().enumerate() {
                self.x[(pseudo * self.cells.len() + position, coefficient)] = value;
            }
        }
        Ok(())
    }

    /// The responses less their offsets: subjects by cells.
    pub fn values(&self, cells: &[Cell], responses: &[Response]) -> Matrix {
        Matrix::from_fn(self.subjects.len(), self.cells.len(), |subject, position| {
            let response = &responses[cells[self.cells[position]].response];
            let row = self.rows[position][subject];
            response.values[row] - response.offset.map_or(0.0, |offset| offset[row])
        })
    }

    pub fn project(&self, mut values: Matrix) -> Projection {
        let inside = self.span.cross(&values);
        values.add_scaled(-1.0, &self.span.times(&inside));
        Projection { y: inside.transpose(), scatter: values.cross(&values) }
    }
}

/// The coordinates of `column` on `span`, which gains a column if it needs one (Gram-Schmidt).
fn extend(span: &mut Matrix, column: &mut [f64]) -> Vec<f64> {
    vectorised(
        #[inline(always)]
        || {
            let length = dot(column, column).sqrt();
            let (mut coordinates, mut left) = (vec![0.0; span.cols], length);
            // The second sweep removes what rounding left of the first.
            for _ in 0..2 {
                if left <= SPAN_TOLERANCE * length {
                    return coordinates;
                }
                for (k, coordinate) in coordinates.iter_mut().enumerate() {
                    let reach = dot(span.column(k), column);
                    add_scaled(column, -reach, span.column(k));
                    *coordinate += reach;
                }
                left = dot(column, column).sqrt();
            }
            if left > SPAN_TOLERANCE * length {
                span.values.extend(column.iter().map(|value| value / left));
                span.cols += 1;
                coordinates.push(left);
            }
            coordinates
        },
    )
}
