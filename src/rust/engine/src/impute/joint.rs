//! Imputation from a fitted joint mixed model, which needs no schedule.

use super::draws::Draws;
use crate::family::Family;
use crate::fit::{Drawn, Internal, Model, draw_outcomes};
use numeric::streams::stream;
use numeric::{Result, Workers};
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
) -> Result<Vec<Vec<f64>>> {
    let drawn = draw_outcomes(model, fitted, rows, numbers.clone(), seed, workers)?;
    let cost = (10 * rows.len() * numbers.len()) as f64;
    workers.map_items(numbers.zip(drawn), cost, |(number, drawn)| {
        let Drawn { values: own, predictors, cuts } = drawn;
        let Some(shift) = shift else { return Ok(own) };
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
        Ok((0..rows.len()).map(shifted).collect())
    })
}
