//! Dense column-major matrices, as R holds them. The factorisations are faer's.

use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Accum, MatMut, MatRef, Par, Side};
use std::ops::{Index, IndexMut};

/// A borrowed matrix.
#[derive(Clone, Copy, Debug)]
pub struct Columns<'a> {
    pub rows: usize,
    pub cols: usize,
    pub values: &'a [f64],
}

impl<'a> Columns<'a> {
    pub fn new(rows: usize, cols: usize, values: &'a [f64]) -> Self {
        assert_eq!(values.len(), rows * cols, "a matrix has rows x cols values");
        Self { rows, cols, values }
    }

    #[inline(always)]
    pub fn column(&self, col: usize) -> &'a [f64] {
        &self.values[col * self.rows..][..self.rows]
    }

    pub fn columns(self) -> Vec<&'a [f64]> {
        (0..self.cols).map(|col| self.column(col)).collect()
    }

    pub fn to_matrix(self) -> Matrix {
        Matrix { rows: self.rows, cols: self.cols, values: self.values.to_vec() }
    }

    fn faer(self) -> MatRef<'a, f64> {
        MatRef::from_column_major_slice(self.values, self.rows, self.cols)
    }

    /// A B
    pub fn times(self, other: Columns) -> Matrix {
        product(self.faer(), other.faer())
    }

    /// A' B
    pub fn cross(self, other: Columns) -> Matrix {
        product(self.faer().transpose(), other.faer())
    }
}

impl Index<(usize, usize)> for Columns<'_> {
    type Output = f64;
    #[inline(always)]
    fn index(&self, (row, col): (usize, usize)) -> &f64 {
        &self.values[col * self.rows + row]
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Matrix {
    pub rows: usize,
    pub cols: usize,
    pub values: Vec<f64>,
}

fn product(left: MatRef<f64>, right: MatRef<f64>) -> Matrix {
    let mut result = Matrix::zeros(left.nrows(), right.ncols());
    matmul(result.faer_mut(), Accum::Replace, left, right, 1.0, Par::Seq);
    result
}

impl Matrix {
    pub fn zeros(rows: usize, cols: usize) -> Self {
        Self { rows, cols, values: vec![0.0; rows * cols] }
    }

    pub fn identity(size: usize) -> Self {
        Self::from_fn(size, size, |row, col| f64::from(row == col))
    }

    pub fn from_fn(rows: usize, cols: usize, mut entry: impl FnMut(usize, usize) -> f64) -> Self {
        let mut values = Vec::with_capacity(rows * cols);
        for col in 0..cols {
            values.extend((0..rows).map(|row| entry(row, col)));
        }
        Self { rows, cols, values }
    }

    #[inline(always)]
    pub fn view(&self) -> Columns<'_> {
        Columns { rows: self.rows, cols: self.cols, values: &self.values }
    }

    fn faer_mut(&mut self) -> MatMut<'_, f64> {
        MatMut::from_column_major_slice_mut(&mut self.values, self.rows, self.cols)
    }

    fn from_faer(matrix: MatRef<f64>) -> Self {
        Self::from_fn(matrix.nrows(), matrix.ncols(), |row, col| matrix[(row, col)])
    }

    #[inline(always)]
    pub fn column(&self, col: usize) -> &[f64] {
        self.view().column(col)
    }

    #[inline(always)]
    pub fn column_mut(&mut self, col: usize) -> &mut [f64] {
        &mut self.values[col * self.rows..][..self.rows]
    }

    pub fn column_sums(&self) -> Vec<f64> {
        (0..self.cols).map(|col| self.column(col).iter().sum()).collect()
    }

    /// The entries in the given rows and columns.
    pub fn select(&self, rows: &[usize], cols: &[usize]) -> Self {
        Self::from_fn(rows.len(), cols.len(), |row, col| self[(rows[row], cols[col])])
    }

    pub fn transpose(&self) -> Self {
        Self::from_fn(self.cols, self.rows, |row, col| self[(col, row)])
    }

    pub fn scaled(mut self, factor: f64) -> Self {
        self.values.iter_mut().for_each(|value| *value *= factor);
        self
    }

    /// A += factor * B
    pub fn add_scaled(&mut self, factor: f64, other: &Self) {
        assert_eq!((self.rows, self.cols), (other.rows, other.cols));
        crate::lanes::add_scaled(&mut self.values, factor, &other.values);
    }

    /// Copies the lower triangle over the upper one.
    pub fn mirror_lower(&mut self) {
        for col in 0..self.cols {
            for row in 0..col {
                self[(row, col)] = self[(col, row)];
            }
        }
    }

    /// A B
    pub fn times(&self, other: &Self) -> Self {
        self.view().times(other.view())
    }

    /// A' B
    pub fn cross(&self, other: &Self) -> Self {
        self.view().cross(other.view())
    }

    /// A A'
    pub fn outer(&self) -> Self {
        product(self.view().faer(), self.view().faer().transpose())
    }

    /// A B A'
    pub fn sandwich(&self, filling: &Self) -> Self {
        product(self.times(filling).view().faer(), self.view().faer().transpose())
    }

    /// A x
    pub fn apply(&self, vector: &[f64]) -> Vec<f64> {
        self.view().times(Columns::new(vector.len(), 1, vector)).values
    }

    /// A = L L', or `None` unless A is positive definite. Reads the lower triangle.
    pub fn cholesky(&self) -> Option<Cholesky> {
        let factor = self.view().faer().llt(Side::Lower).ok()?;
        Some(Cholesky { lower: Self::from_faer(factor.L()) })
    }

    /// The inverse of a lower triangular matrix.
    pub fn lower_inverse(&self) -> Self {
        let mut inverse = Self::identity(self.rows);
        solve_lower_triangular_in_place(self.view().faer(), inverse.faer_mut(), Par::Seq);
        inverse
    }

    /// The eigenvalues, rising, and eigenvectors of a symmetric matrix; `None` if it is not finite.
    pub fn eigen(&self) -> Option<(Vec<f64>, Self)> {
        let eigen = self.view().faer().self_adjoint_eigen(Side::Lower).ok()?;
        Some((eigen.S().column_vector().iter().copied().collect(), Self::from_faer(eigen.U())))
    }

    /// The inverse of a symmetric matrix on the eigenvalues above `floor` times the largest.
    pub fn pseudo_inverse(&self, floor: f64) -> Option<Self> {
        let (values, vectors) = self.eigen()?;
        let floor = floor * values.last().map_or(0.0, |largest| largest.max(0.0));
        let root = |col: usize| if values[col] > floor { values[col].powf(-0.5) } else { 0.0 };
        Some(Self::from_fn(self.rows, self.cols, |i, j| vectors[(i, j)] * root(j)).outer())
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;
    #[inline(always)]
    fn index(&self, (row, col): (usize, usize)) -> &f64 {
        &self.values[col * self.rows + row]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    #[inline(always)]
    fn index_mut(&mut self, (row, col): (usize, usize)) -> &mut f64 {
        &mut self.values[col * self.rows + row]
    }
}

/// The factor L of A = L L'.
#[derive(Clone, Debug)]
pub struct Cholesky {
    pub lower: Matrix,
}

impl Cholesky {
    /// A^-1 b
    pub fn solve(&self, right: &[f64]) -> Vec<f64> {
        let mut solution = Columns::new(right.len(), 1, right).to_matrix();
        let lower = self.lower.view().faer();
        solve_lower_triangular_in_place(lower, solution.faer_mut(), Par::Seq);
        faer::linalg::triangular_solve::solve_upper_triangular_in_place(
            lower.transpose(),
            solution.faer_mut(),
            Par::Seq,
        );
        solution.values
    }

    /// L^-T, which turns independent standard normals into draws of covariance A^-1.
    pub fn inverse_root(&self) -> Matrix {
        self.lower.lower_inverse().transpose()
    }

    pub fn inverse(&self) -> Matrix {
        self.inverse_root().outer()
    }

    pub fn ln_determinant(&self) -> f64 {
        (0..self.lower.rows).map(|i| 2.0 * self.lower[(i, i)].ln()).sum()
    }
}
