//! Fewer rows at risk with the same likelihood.
//!
//! Apart from the visits themselves, a subject's rows give sum(exposure f(predictor)). Where the
//! design is a polynomial of low degree in time, the summand is smooth in time, and the Gauss rule
//! of the exposures gives the sum with a few nodes.

use crate::subjects::Subjects;
use numeric::lanes::{add_scaled, dot};
use numeric::{Columns, Matrix, Result, Workers};
use std::ops::Range;

/// The nodes for a design that is constant, linear or quadratic in time.
const NODES: [usize; 3] = [1, 6, 8];
/// A column is a polynomial if it differs from one by less than this share of its length.
const POLYNOMIAL: f64 = 1e-10;

pub struct Rows<'a> {
    pub subjects: &'a Subjects,
    pub time: &'a [f64],
    pub exposure: &'a [f64],
    pub design: Columns<'a>,
    /// The rows that must stay. Their exposure moves to the nodes.
    pub visits: &'a [bool],
}

pub struct Row {
    /// The given row that this is; none for a node.
    pub source: Option<usize>,
    pub exposure: f64,
    pub design: Vec<f64>,
}

/// The polynomials that are orthonormal under a subject's exposures (Stieltjes' procedure).
struct Polynomials {
    /// Each one's values at the rows, times the root of the exposures.
    values: Vec<Vec<f64>>,
    /// The matrix of their recurrence, whose eigenvalues are the Gauss nodes.
    jacobi: Matrix,
}

impl Polynomials {
    /// `roots` are those of the exposures, of which at least `count` are positive.
    fn new(time: &[f64], roots: &[f64], count: usize) -> Self {
        let (mut values, mut jacobi) = (Vec::<Vec<f64>>::new(), Matrix::zeros(count, count));
        let mut next = roots.to_vec();
        for k in 0..count {
            let length = dot(&next, &next).sqrt();
            if k > 0 {
                jacobi[(k, k - 1)] = length;
            }
            values.push(next.iter().map(|value| value / length).collect());
            next = values[k].iter().zip(time).map(|(value, t)| value * (t - time[0])).collect();
            jacobi[(k, k)] = dot(&next, &values[k]);
            for earlier in &values {
                remove_part(&mut next, earlier);
            }
        }
        Self { values, jacobi }
    }

    /// A column's coefficients on the first polynomials, if those make it up.
    fn expand(&self, column: &[f64], roots: &[f64]) -> Option<Vec<f64>> {
        let mut rest: Vec<f64> = column.iter().zip(roots).map(|(x, root)| x * root).collect();
        let (floor, mut coefficients) = (POLYNOMIAL.powi(2) * dot(&rest, &rest), Vec::new());
        for polynomial in &self.values {
            coefficients.push(remove_part(&mut rest, polynomial));
            if dot(&rest, &rest) <= floor {
                return Some(coefficients);
            }
        }
        None
    }
}

/// Takes a vector's part along `unit` away, and gives its size.
fn remove_part(vector: &mut [f64], unit: &[f64]) -> f64 {
    let part = dot(vector, unit);
    add_scaled(vector, -part, unit);
    part
}

impl Rows<'_> {
    /// The nodes that stand for a subject's exposure, if they save rows.
    fn nodes(&self, rows: Range<usize>) -> Option<Vec<Row>> {
        let time = &self.time[rows.clone()];
        let roots: Vec<f64> = self.exposure[rows.clone()].iter().map(|w| w.sqrt()).collect();
        let spare = rows.clone().filter(|&row| !self.visits[row]).count();
        let low = (spare > NODES.len()).then(|| Polynomials::new(time, &roots, NODES.len()))?;
        let expand = |col| low.expand(&self.design.column(col)[rows.clone()], &roots);
        let expansions: Vec<Vec<f64>> = (0..self.design.cols).map(expand).collect::<Option<_>>()?;
        let count =
            Some(NODES[expansions.iter().map(Vec::len).max()? - 1]).filter(|&n| n < spare)?;
        // An eigenvector holds the polynomials at its node, times the root of the node's weight.
        let (_, axes) = Polynomials::new(time, &roots, count).jacobi.eigen()?;
        let node = |axis: &[f64]| {
            let root = axis[0] * dot(&roots, &roots).sqrt();
            let design = expansions.iter().map(|expansion| dot(expansion, axis) / root).collect();
            Row { source: None, exposure: root * root, design }
        };
        Some((0..count).map(|k| node(axes.column(k))).collect())
    }

    fn kept(&self, row: usize, exposure: f64) -> Row {
        let design = (0..self.design.cols).map(|col| self.design[(row, col)]).collect();
        Row { source: Some(row), exposure, design }
    }

    fn of_subject(&self, subject: usize) -> Vec<Row> {
        let rows = self.subjects.rows(subject);
        match self.nodes(rows.clone()) {
            Some(nodes) => {
                let visits = rows.filter(|&row| self.visits[row]).map(|row| self.kept(row, 0.0));
                visits.chain(nodes).collect()
            }
            None => rows.map(|row| self.kept(row, self.exposure[row])).collect(),
        }
    }
}

/// Each subject's rows.
pub fn condense(rows: &Rows, workers: &Workers) -> Result<Vec<Vec<Row>>> {
    let count = rows.subjects.count();
    let chunks = workers.map_chunks(count, 256, 5_000.0 * count as f64, |subjects| {
        Ok(subjects.map(|subject| rows.of_subject(subject)).collect::<Vec<_>>())
    })?;
    Ok(chunks.into_iter().flatten().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_give_the_sum_over_the_rows() {
        let time: Vec<f64> =
            (0..40).map(|step| 2000.0 + f64::from(step).powf(1.2) / 80.0).collect();
        let exposure: Vec<f64> = (0..40).map(|row| f64::from(row % 9 != 0)).collect();
        let visits: Vec<bool> = (0..40).map(|row| row % 9 == 0 || row == 5).collect();
        let subjects = Subjects::from_sizes([40]);
        for (power, expected) in [(0, 6 + 1), (1, 6 + 6), (2, 6 + 8), (3, 40)] {
            let design =
                Matrix::from_fn(40, 2, |row, col| (time[row] - 2000.0).powi(power * col as i32));
            let (time, exposure, visits) = (&time[..], &exposure[..], &visits[..]);
            let rows = Rows { subjects: &subjects, time, exposure, design: design.view(), visits };
            let part = |row: &Row| {
                row.exposure * (4.0 * row.design[1] - 3.0 * row.design[0]).exp().ln_1p()
            };
            let exact: f64 = (0..40).map(|row| part(&rows.kept(row, exposure[row]))).sum();
            let condensed = rows.of_subject(0);
            assert_eq!(condensed.len(), expected);
            assert!((condensed.iter().map(part).sum::<f64>() / exact - 1.0).abs() < 1e-6);
        }
    }
}
