//! From unconstrained parameters to the covariance of the cells.
//!
//! Every structure is a Kronecker product of a factor between responses and one within them. The
//! unstructured covariance is a free factor over all cells times the number one. To add a pattern
//! over visits, add it to `Within` and give its correlation in `Shape::factor`.

use super::{Cell, triangle};
use numeric::Matrix;
use numeric::jet::Jet;
use numeric::lanes::dot;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Structure {
    Unstructured,
    Kronecker(Within),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Within {
    /// Free, but for its scale.
    Unstructured,
    CompoundSymmetry,
    /// The correlation is raised to the number of scheduled visits between two.
    Autoregressive,
}

/// Away from zero, where the slope of a correlation seen only at even lags vanishes.
const CORRELATION_START: f64 = 0.7;

enum Shape {
    /// B K K' B', where B is a root of the first guess and K is lower triangular. The parameters
    /// are K's entries, logged on the diagonal, without the first `fixed` (none or one).
    Free {
        base: Matrix,
        fixed: usize,
    },
    CompoundSymmetry {
        size: usize,
    },
    Autoregressive {
        visits: Vec<usize>,
    },
}

/// One factor of the Kronecker product, with its derivatives in its own parameters.
pub struct Factor {
    pub value: Matrix,
    slopes: Vec<Matrix>,
    second: SecondDerivatives,
}

enum SecondDerivatives {
    /// The parameter of K's entry (i, j) moves column j of BK by column `parameter` of `moves`.
    Free {
        entries: Vec<(usize, usize)>,
        moves: Matrix,
    },
    OneParameter(Matrix),
}

pub struct Parametrisation {
    between: Shape,
    within: Shape,
}

pub struct Covariance {
    pub whole: Matrix,
    pub between: Factor,
    pub within: Factor,
}

impl Parametrisation {
    /// Scaled so that the start is near `guess`, a positive definite covariance of the `cells`.
    pub fn around(guess: &Matrix, structure: Structure, cells: &[Cell]) -> Self {
        let Structure::Kronecker(within) = structure else {
            let within = Shape::free(&Matrix::identity(1), 1);
            return Self { between: Shape::free(guess, 0), within };
        };
        let visits: Vec<usize> =
            cells.iter().filter(|c| c.response == 0).map(|c| c.visit).collect();
        let size = visits.len();
        let between = contract_within(guess, &Matrix::identity(size).scaled(1.0 / size as f64));
        let weight = |r, s| f64::from(r == s) / (between.rows as f64 * between[(r, r)]);
        let over_visits =
            contract_between(guess, &Matrix::from_fn(between.rows, between.rows, weight));
        let within = match within {
            Within::CompoundSymmetry if size > 1 => Shape::CompoundSymmetry { size },
            Within::Autoregressive if size > 1 => Shape::Autoregressive { visits },
            Within::Unstructured | Within::CompoundSymmetry | Within::Autoregressive => {
                Shape::free(&over_visits, 1)
            }
        };
        Self { between: Shape::free(&between, 0), within }
    }

    pub fn start(&self) -> Vec<f64> {
        [self.between.start(), self.within.start()].concat()
    }

    pub fn covariance(&self, at: &[f64]) -> Covariance {
        let (first, second) = at.split_at(self.between.start().len());
        let (between, within) = (self.between.factor(first), self.within.factor(second));
        let size = between.value.rows * within.value.rows;
        let entry = |row, col| product_entry(&between.value, &within.value, row, col);
        Covariance { whole: Matrix::from_fn(size, size, entry), between, within }
    }
}

impl Shape {
    fn free(guess: &Matrix, fixed: usize) -> Self {
        Self::Free { base: guess.cholesky().expect("the guess is positive definite").lower, fixed }
    }

    fn start(&self) -> Vec<f64> {
        match self {
            Self::Free { base, fixed } => vec![0.0; triangle::length(base.rows) - fixed],
            _ => vec![CORRELATION_START],
        }
    }

    fn factor(&self, at: &[f64]) -> Factor {
        match self {
            Self::Free { base, fixed } => Factor::free(base, *fixed, at),
            Self::CompoundSymmetry { size } => {
                let correlation = bounded_correlation(at, *size);
                Factor::of_powers(&correlation, *size, |u, v| usize::from(u != v))
            }
            Self::Autoregressive { visits } => {
                let correlation = bounded_correlation(at, 2);
                Factor::of_powers(&correlation, visits.len(), |u, v| visits[u].abs_diff(visits[v]))
            }
        }
    }
}

/// 1 - size / (exp(t) + size - 1), which rises from -1 / (size - 1) to 1 and is zero at zero.
fn bounded_correlation(at: &[f64], size: usize) -> Jet {
    let mut denominator = Jet::parameter(at, 0).exp();
    denominator.value += (size - 1) as f64;
    let mut correlation = Jet::constant(1.0, 1);
    correlation.add_scaled(-(size as f64), &denominator.powf(-1.0));
    correlation
}

impl Factor {
    fn free(base: &Matrix, fixed: usize, at: &[f64]) -> Self {
        let size = base.rows;
        let entries: Vec<_> = triangle::pairs(size).skip(fixed).collect();
        let mut relative = Matrix::identity(size);
        for (&(i, j), &parameter) in entries.iter().zip(at) {
            relative[(i, j)] = if i == j { parameter.exp() } else { parameter };
        }
        let root = base.times(&relative);
        let moves = Matrix::from_fn(size, entries.len(), |row, parameter| {
            let (i, j) = entries[parameter];
            base[(row, i)] * if i == j { relative[(i, i)] } else { 1.0 }
        });
        let slopes = entries.iter().enumerate().map(|(parameter, &(_, j))| {
            let (moved, column) = (moves.column(parameter), root.column(j));
            Matrix::from_fn(size, size, |u, v| moved[u] * column[v] + column[u] * moved[v])
        });
        let slopes = slopes.collect();
        Self { value: root.outer(), slopes, second: SecondDerivatives::Free { entries, moves } }
    }

    /// The matrix of `correlation` raised to `lag(row, col)`.
    fn of_powers(correlation: &Jet, size: usize, lag: impl Fn(usize, usize) -> usize) -> Self {
        let longest = lag(0, size - 1);
        let raise = |power: &Jet| Some(power.times(correlation));
        let powers: Vec<Jet> =
            std::iter::successors(Some(Jet::constant(1.0, 1)), raise).take(longest + 1).collect();
        let part = |of: fn(&Jet) -> f64| Matrix::from_fn(size, size, |u, v| of(&powers[lag(u, v)]));
        Self {
            value: part(|jet| jet.value),
            slopes: vec![part(|jet| jet.gradient()[0])],
            second: SecondDerivatives::OneParameter(part(|jet| {
                jet.hessian().first().copied().unwrap_or(0.0)
            })),
        }
    }

    /// The Hessian of the sum of the factor's entries times `weights`, a symmetric matrix.
    fn curvature(&self, weights: &Matrix, stationary: bool) -> Matrix {
        match &self.second {
            SecondDerivatives::Free { entries, .. } if stationary => {
                Matrix::zeros(entries.len(), entries.len())
            }
            SecondDerivatives::OneParameter(second) => {
                Matrix::from_fn(1, 1, |_, _| dot(&weights.values, &second.values))
            }
            SecondDerivatives::Free { entries, moves } => {
                let weighted = weights.times(moves);
                Matrix::from_fn(entries.len(), entries.len(), |a, b| {
                    let ((i, j), (_, l)) = (entries[a], entries[b]);
                    let mut sum = 0.0;
                    if j == l {
                        sum += 2.0 * dot(moves.column(a), weighted.column(b));
                    }
                    if a == b && i == j {
                        sum += dot(&weights.values, &self.slopes[a].values);
                    }
                    sum
                })
            }
        }
    }
}

impl Covariance {
    /// The entries of the lower triangle by the parameters.
    pub fn jacobian(&self) -> Matrix {
        let (between, within) = (&self.between, &self.within);
        let products = (between.slopes.iter().map(|slope| (slope, &within.value)))
            .chain(within.slopes.iter().map(|slope| (&between.value, slope)));
        let mut jacobian = Matrix::zeros(triangle::length(self.whole.rows), 0);
        for (left, right) in products {
            let entries = triangle::pairs(self.whole.rows);
            jacobian.values.extend(entries.map(|(row, col)| product_entry(left, right, row, col)));
            jacobian.cols += 1;
        }
        jacobian
    }

    /// The chain rule's second term: the entries' Hessians, summed with weights `gradient`.
    /// At a `stationary` point a free factor's own part is zero; leaving out its rounding errors
    /// keeps a flat direction exactly flat.
    pub fn curvature(&self, gradient: &[f64], stationary: bool) -> Matrix {
        let weights = Matrix::from_fn(self.whole.rows, self.whole.rows, |row, col| {
            gradient[triangle::index(row, col)] / triangle::multiplicity(row, col)
        });
        let (between, within) = (&self.between, &self.within);
        let first = between.curvature(&contract_within(&weights, &within.value), stationary);
        let second = within.curvature(&contract_between(&weights, &between.value), stationary);
        let mixed: Vec<Matrix> =
            within.slopes.iter().map(|s| contract_within(&weights, s)).collect();
        let (split, size) = (first.rows, first.rows + second.rows);
        Matrix::from_fn(size, size, |row, col| match (row.min(col), row.max(col)) {
            (low, high) if high < split => first[(low, high)],
            (low, high) if low >= split => second[(low - split, high - split)],
            (low, high) => dot(&between.slopes[low].values, &mixed[high - split].values),
        })
    }
}

/// An entry of the Kronecker product.
#[inline]
fn product_entry(between: &Matrix, within: &Matrix, row: usize, col: usize) -> f64 {
    let size = within.rows;
    between[(row / size, col / size)] * within[(row % size, col % size)]
}

/// The sum of each block of `matrix`, weighted by `within`.
fn contract_within(matrix: &Matrix, within: &Matrix) -> Matrix {
    let size = within.rows;
    Matrix::from_fn(matrix.rows / size, matrix.rows / size, |r, s| {
        (0..size).map(|v| dot(within.column(v), &matrix.column(s * size + v)[r * size..])).sum()
    })
}

/// The sum of the blocks of `matrix`, weighted by `between`.
fn contract_between(matrix: &Matrix, between: &Matrix) -> Matrix {
    let (blocks, size) = (between.rows, matrix.rows / between.rows);
    Matrix::from_fn(size, size, |u, v| {
        let term = |r, s| between[(r, s)] * matrix[(r * size + u, s * size + v)];
        (0..blocks * blocks).map(|block| term(block % blocks, block / blocks)).sum()
    })
}
