//! Imputation from a fitted joint mixed model, which needs no schedule.

use super::draws::Draws;
use crate::family::Family;
use crate::fit::{Drawn, Internal, Model, draw_outcomes};
use numeric::streams::stream;
use numeric::{Matrix, Result, Workers};
use std::ops::Range;

/// The imputations with the given `numbers` of the outcome on `rows`, a column each. `shift`, on
/// all rows, is added to the outcome's linear predictor.
pub fn impute_jointly(
    model: &Model,
    fitted: &Internal,
    rows: &[usize],
    shift: Option<&[f64]>,
    seed: u64,
    numbers: Range<usize>,
    workers: &Workers,
) -> Result<Matrix> {
    let drawn = draw_outcomes(model, fitted, rows, numbers.clone(), seed, workers)?;
    let mut values = Vec::with_capacity(rows.len() * numbers.len());
    for (number, Drawn { values: own, predictors, cuts }) in numbers.clone().zip(drawn) {
        workers.check()?;
        let Some(shift) = shift else {
            values.extend(own);
            continue;
        };
        let draws = match model.responses[0].family {
            Family::Gaussian => Draws::of_values(own.clone()),
            family => {
                Draws::new(family, predictors, &cuts, &mut stream(!seed, number)).giving(&own)
            }
        };
        let shifted = |k: usize| match shift[rows[k]] {
            0.0 => own[k],
            shift => draws.value(k, shift),
        };
        values.extend((0..rows.len()).map(shifted));
    }
    Ok(Matrix { rows: rows.len(), cols: numbers.len(), values })
}
