//! What is known of a subject's variable before each visit.

use crate::subjects::Subjects;
use numeric::Matrix;

/// Each field has an entry for every row; a value that does not exist is NaN.
pub struct History {
    /// Column k is the (k + 1)-th last value seen.
    pub lags: Matrix,
    pub first: Vec<f64>,
    pub mean: Vec<f64>,
    /// How many visits in a row, just before this one, were missed.
    pub run: Vec<f64>,
    /// The share of the earlier visits that were missed.
    pub share_missed: Vec<f64>,
}

pub fn history(subjects: &Subjects, values: &[f64], lags: usize) -> History {
    let size = values.len();
    let mut history = History {
        lags: Matrix { rows: size, cols: lags, values: vec![f64::NAN; size * lags] },
        first: vec![f64::NAN; size],
        mean: vec![f64::NAN; size],
        run: vec![0.0; size],
        share_missed: vec![0.0; size],
    };
    let mut seen = Vec::new();
    for rows in subjects.iter() {
        let (mut sum, mut run) = (0.0, 0.0);
        seen.clear();
        for (earlier, row) in rows.enumerate() {
            for (lag, &value) in seen.iter().rev().take(lags).enumerate() {
                history.lags[(row, lag)] = value;
            }
            history.first[row] = seen.first().copied().unwrap_or(f64::NAN);
            history.mean[row] = sum / seen.len() as f64;
            history.run[row] = run;
            history.share_missed[row] = (earlier - seen.len()) as f64 / earlier.max(1) as f64;
            if values[row].is_nan() {
                run += 1.0;
            } else {
                seen.push(values[row]);
                (sum, run) = (sum + values[row], 0.0);
            }
        }
    }
    history
}
