//! The log-likelihood with the coefficients profiled out, and its exact derivatives in the
//! entries of the covariance.
//!
//! For a pattern of n subjects let W be the inverse of its covariance and E the cross-products of
//! its residuals; let A = sum X'WX. Under REML, E also holds sum X A^-1 X'. In directions U and V,
//!
//!   gradient = sum tr(U (WEW - nW)) / 2,
//!   Hessian  = sum tr(U W V (nW/2 - WEW)) + b(U)' A^-1 b(V) + [REML] tr(A^-1 A(U) A^-1 A(V)) / 2,
//!
//! where b(U) = sum X'WUWe and A(U) = sum X'WUWX. The last two terms are plain cross-products once
//! X is multiplied by a root R of A^-1 = RR'.

use super::patterns::{Design, Pattern, Projection};
use super::{Response, triangle};
use numeric::lanes::{add_scaled, dot};
use numeric::newton::Evaluation;
use numeric::{Columns, Matrix, Result, Workers};
use std::f64::consts::TAU;
use std::ops::Range;

const CHUNK_PATTERNS: usize = 128;
const CHUNK_ENTRIES: usize = 64;

pub struct Likelihood<'a> {
    pub design: &'a Design,
    pub projections: Vec<Projection>,
    reml: bool,
}

/// A pattern under one covariance.
struct Weighted {
    precision: Matrix,
    ln_determinant: f64,
    /// WX, laid out as the pattern's `x`.
    x: Matrix,
}

/// Generalised least squares under one covariance, on the design's basis.
pub struct Gls {
    weighted: Vec<Weighted>,
    pub coefficients: Vec<f64>,
    root: Matrix,
    ln_determinant: f64,
}

/// The coefficients at one covariance, and how they and their covariance move with it.
pub struct Profile {
    pub coefficients: Vec<f64>,
    /// R
    pub root: Matrix,
    /// R'b(U), a column for each entry.
    pub shifts: Matrix,
    /// For each cell, its rows of WXR: pseudo-subjects by coefficients.
    pub x: Vec<Matrix>,
}

/// Sums over patterns, as triangles over all cells.
struct Sums {
    /// tr(W e e') + n log|W^-1|
    deviance: f64,
    /// WEW - nW
    excess: Vec<f64>,
    /// The outer product of W and nW/2 - WEW.
    products: Matrix,
    /// For each cell, its rows of WXR.
    x: Vec<Matrix>,
    /// We: pseudo-subjects by cells.
    residuals: Matrix,
    /// How many pseudo-subjects have been added.
    filled: usize,
}

impl<'a> Likelihood<'a> {
    pub fn new(
        design: &'a Design,
        responses: &[Response],
        reml: bool,
        workers: &Workers,
    ) -> Result<Self> {
        let cost = (design.observations() * (4 + design.cells.len() / 4)) as f64;
        let projections = workers.map_items(&design.patterns, cost, |pattern| {
            Ok(pattern.project(pattern.values(&design.cells, responses)))
        })?;
        Ok(Self { design, projections, reml })
    }

    /// `None` if `covariance` is too near singular.
    pub fn gls(&self, covariance: &Matrix, workers: &Workers) -> Result<Option<Gls>> {
        let (patterns, size) = (&self.design.patterns, self.design.coefficients());
        let cost = (patterns.len() * (2000 + covariance.values.len() * size)) as f64;
        let chunks = workers.map_chunks(patterns.len(), CHUNK_PATTERNS, cost, |chunk| {
            Ok(self.normal_equations(chunk, covariance))
        })?;
        let (mut weighted, mut left, mut right) =
            (Vec::new(), Matrix::zeros(size, size), Matrix::zeros(size, 1));
        for chunk in chunks {
            let Some((more, more_left, more_right)) = chunk else { return Ok(None) };
            weighted.extend(more);
            left.add_scaled(1.0, &more_left);
            right.add_scaled(1.0, &more_right);
        }
        Ok(left.cholesky().map(|factor| Gls {
            weighted,
            coefficients: factor.solve(&right.values),
            root: factor.inverse_root(),
            ln_determinant: factor.ln_determinant(),
        }))
    }

    /// The given patterns weighted, with their X'WX and X'Wy.
    fn normal_equations(
        &self,
        chunk: Range<usize>,
        covariance: &Matrix,
    ) -> Option<(Vec<Weighted>, Matrix, Matrix)> {
        let size = self.design.coefficients();
        let (mut all, mut left, mut right) =
            (Vec::new(), Matrix::zeros(size, size), Matrix::zeros(size, 1));
        for index in chunk {
            let (pattern, y) = (&self.design.patterns[index], &self.projections[index].y.values);
            let factor = covariance.select(&pattern.cells, &pattern.cells).cholesky()?;
            let precision = factor.inverse();
            let values = precision.view().times(pattern.by_cells(&pattern.x)).values;
            let x = Matrix { values, ..pattern.x };
            left.add_scaled(1.0, &x.cross(&pattern.x));
            right.add_scaled(1.0, &x.view().cross(Columns::new(y.len(), 1, y)));
            all.push(Weighted { precision, ln_determinant: factor.ln_determinant(), x });
        }
        Some((all, left, right))
    }

    /// A pattern's residuals, cells by pseudo-subjects, and the cross-products of all of them.
    pub fn residuals(&self, index: usize, coefficients: &[f64]) -> (Matrix, Matrix) {
        let Projection { y, scatter } = &self.projections[index];
        let mut residuals = y.clone();
        add_scaled(&mut residuals.values, -1.0, &self.design.patterns[index].x.apply(coefficients));
        let mut products = residuals.outer();
        products.add_scaled(1.0, scatter);
        (residuals, products)
    }

    pub fn evaluate(
        &self,
        covariance: &Matrix,
        workers: &Workers,
    ) -> Result<Option<Evaluation<Profile>>> {
        let Some(gls) = self.gls(covariance, workers)? else { return Ok(None) };
        let (sums, cells) = (self.sum_patterns(&gls, workers)?, covariance.rows);
        let weights = triangle::pairs(cells).map(|(c, d)| 0.5 * triangle::multiplicity(c, d));
        let gradient = weights.zip(&sums.excess).map(|(weight, excess)| weight * excess).collect();
        let shifts = shifts(&sums.x, &sums.residuals);
        let mut hessian = rearrange(&sums.products, cells);
        hessian.add_scaled(1.0, &shifts.cross(&shifts));
        if self.reml {
            hessian.add_scaled(0.5, &gram(&bends(&sums.x, workers)?, workers)?);
        }
        let value = -0.5 * (sums.deviance + self.constant(&gls));
        let extra = Profile { coefficients: gls.coefficients, root: gls.root, shifts, x: sums.x };
        Ok(Some(Evaluation { value, gradient, hessian, extra }))
    }

    /// The rest of the deviance. REML's log|A| is that of the user's design, not of its basis.
    fn constant(&self, gls: &Gls) -> f64 {
        let (size, observations) = (self.design.coefficients(), self.design.observations() as f64);
        if !self.reml {
            return observations * TAU.ln();
        }
        let scale: f64 = (0..size).map(|j| self.design.basis.coordinates[(j, j)].ln()).sum();
        (observations - size as f64) * TAU.ln() + gls.ln_determinant + 2.0 * scale
    }

    fn sum_patterns(&self, gls: &Gls, workers: &Workers) -> Result<Sums> {
        let Design { patterns, cells, .. } = self.design;
        let entries = triangle::length(cells.len());
        let pseudo_subjects = patterns.iter().map(Pattern::pseudo_subjects).sum();
        let mut sums = Sums {
            deviance: 0.0,
            excess: vec![0.0; entries],
            products: Matrix::zeros(entries, entries),
            x: vec![Matrix::zeros(pseudo_subjects, gls.coefficients.len()); cells.len()],
            residuals: Matrix::zeros(pseudo_subjects, cells.len()),
            filled: 0,
        };
        for first in (0..patterns.len()).step_by(CHUNK_PATTERNS) {
            let count = CHUNK_PATTERNS.min(patterns.len() - first);
            let (mut left, mut right) =
                (Matrix::zeros(entries, count), Matrix::zeros(entries, count));
            for (k, index) in (first..first + count).enumerate() {
                workers.check()?;
                let (cells, middle) = (&patterns[index].cells, self.add(index, gls, &mut sums));
                triangle::add(left.column_mut(k), cells, &gls.weighted[index].precision);
                triangle::add(right.column_mut(k), cells, &middle);
            }
            sums.products.add_scaled(1.0, &left.times(&right.transpose()));
        }
        Ok(sums)
    }

    /// Adds a pattern to all sums but `products`, and returns its nW/2 - WEW.
    fn add(&self, index: usize, gls: &Gls, sums: &mut Sums) -> Matrix {
        let (pattern, weighted) = (&self.design.patterns[index], &gls.weighted[index]);
        let (precision, count) = (&weighted.precision, pattern.subjects.len() as f64);
        let (residuals, products) = self.residuals(index, &gls.coefficients);
        sums.deviance += dot(&precision.values, &products.values) + count * weighted.ln_determinant;
        let x = weighted.x.times(&gls.root);
        let mut middle = precision.sandwich(&products);
        if self.reml {
            middle.add_scaled(1.0, &pattern.by_cells(&x).to_matrix().outer());
        }
        middle.add_scaled(-count, precision);
        triangle::add(&mut sums.excess, &pattern.cells, &middle);
        sums.place(&pattern.cells, &x, &precision.times(&residuals));
        middle.add_scaled(0.5 * count, precision);
        middle.scaled(-1.0)
    }
}

impl Sums {
    /// Appends a pattern's pseudo-subjects.
    fn place(&mut self, cells: &[usize], x: &Matrix, residuals: &Matrix) {
        for pseudo in 0..residuals.cols {
            for (position, &cell) in cells.iter().enumerate() {
                self.residuals[(self.filled, cell)] = residuals[(position, pseudo)];
                for j in 0..x.cols {
                    self.x[cell][(self.filled, j)] = x[(pseudo * cells.len() + position, j)];
                }
            }
            self.filled += 1;
        }
    }
}

/// sum tr(U W V M) for each pair of entries, from the summed outer `products` of W and M.
fn rearrange(products: &Matrix, cells: usize) -> Matrix {
    use triangle::{index, multiplicity};
    let pairs: Vec<_> = triangle::pairs(cells).collect();
    Matrix::from_fn(pairs.len(), pairs.len(), |u, v| {
        let ((a, b), (c, d)) = (pairs[u], pairs[v]);
        let both = |first, second| products[(first, second)] + products[(second, first)];
        let sum = both(index(a, c), index(b, d)) + both(index(a, d), index(b, c));
        0.25 * multiplicity(a, b) * multiplicity(c, d) * sum
    })
}

/// b(U), a column for each entry.
fn shifts(x: &[Matrix], residuals: &Matrix) -> Matrix {
    let products: Vec<Matrix> = x.iter().map(|x| x.cross(residuals)).collect();
    let pairs: Vec<_> = triangle::pairs(x.len()).collect();
    Matrix::from_fn(x[0].cols, pairs.len(), |j, entry| {
        let (c, d) = pairs[entry];
        0.5 * triangle::multiplicity(c, d) * (products[c][(j, d)] + products[d][(j, c)])
    })
}

/// A(U), a column for each entry, from each cell's rows of WX.
pub fn bends(x: &[Matrix], workers: &Workers) -> Result<Matrix> {
    let size = x[0].cols;
    let mut bends = Matrix::zeros(size * size, triangle::length(x.len()));
    let cost = (bends.values.len() * (8 + x[0].rows)) as f64 / 8.0;
    let columns = bends.values.chunks_mut((size * size).max(1)).zip(triangle::pairs(x.len()));
    workers.map_items(columns, cost, |(column, (c, d))| {
        let product = x[c].cross(&x[d]).scaled(0.5 * triangle::multiplicity(c, d));
        column.copy_from_slice(&product.values);
        add_scaled(column, 1.0, &product.transpose().values);
        Ok(())
    })?;
    Ok(bends)
}

/// M'M, in pieces short enough to interrupt.
fn gram(matrix: &Matrix, workers: &Workers) -> Result<Matrix> {
    let cost = (matrix.values.len() * matrix.cols) as f64 / 8.0;
    let pieces = workers.map_chunks(matrix.cols, CHUNK_ENTRIES, cost, |cols| {
        let values = &matrix.values[cols.start * matrix.rows..cols.end * matrix.rows];
        Ok(matrix.view().cross(Columns::new(matrix.rows, cols.len(), values)).values)
    })?;
    Ok(Matrix { rows: matrix.cols, cols: matrix.cols, values: pieces.concat() })
}
