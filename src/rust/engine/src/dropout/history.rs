//! What is known of a subject's variable before each visit.

use crate::subjects::Subjects;

#[derive(Clone, Copy)]
pub enum Past {
    /// The k-th last value seen.
    Lag(usize),
    /// The value k rows back, seen or not; zero on the first k rows.
    Back(usize),
    First,
    Mean,
    /// How many visits in a row, just before this one, were missed.
    Run,
    /// How many of the earlier visits were missed.
    Missed,
}

impl Past {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "first" => Some(Self::First),
            "mean" => Some(Self::Mean),
            "run" => Some(Self::Run),
            "missed" => Some(Self::Missed),
            _ => match name.strip_prefix("back") {
                Some(k) => k.parse().ok().map(Self::Back),
                None => name.strip_prefix("lag")?.parse().ok().map(Self::Lag),
            },
        }
    }

    /// Writes an entry for every row; a value that does not exist is NaN.
    pub fn write(self, subjects: &Subjects, values: &[f64], target: &mut [f64]) {
        let mut seen = Vec::new();
        for rows in subjects.iter() {
            let (mut sum, mut run) = (0.0, 0.0);
            seen.clear();
            for (earlier, row) in rows.enumerate() {
                target[row] = match self {
                    Self::Lag(k) => seen.len().checked_sub(k).map_or(f64::NAN, |place| seen[place]),
                    Self::Back(k) => {
                        if earlier < k {
                            0.0
                        } else {
                            values[row - k]
                        }
                    }
                    Self::First => seen.first().copied().unwrap_or(f64::NAN),
                    Self::Mean => sum / seen.len() as f64,
                    Self::Run => run,
                    Self::Missed => (earlier - seen.len()) as f64,
                };
                if values[row].is_nan() {
                    run += 1.0;
                } else {
                    seen.push(values[row]);
                    (sum, run) = (sum + values[row], 0.0);
                }
            }
        }
    }
}
