//! Proper draws of missing outcomes from a fitted model.

use super::batch::Batching;
use super::layout::Layout;
use super::quadrature::Quadrature;
use super::{Internal, Model, standardise};
use numeric::streams::{Stream, stream};
use numeric::{Failure, Matrix, Result, Workers};
use rand::RngExt;
use rand_distr::StandardNormal;

/// On the engine's scale, a direction with a larger variance than this is one that the data do not
/// bound. Its normal approximation would reach the impossible side, so it is cut to this.
const LARGEST_VARIANCE: f64 = 4.0;

/// One imputation.
pub struct Drawn {
    pub values: Vec<f64>,
    /// A discrete outcome's linear predictors and cut points, at the drawn parameters and effects.
    pub predictors: Vec<f64>,
    pub cuts: Vec<f64>,
}

/// For each of the imputations `draws`, a draw of the outcome on each of `rows`.
/// These rise, lack an outcome and have a finite design. Each imputation draws the parameters from
/// their large-sample posterior, then each subject's effects, then the outcomes.
pub fn draw_outcomes(
    model: &Model,
    fitted: &Internal,
    rows: &[usize],
    draws: std::ops::Range<usize>,
    seed: u64,
    workers: &Workers,
) -> Result<Vec<Drawn>> {
    let responses = standardise(model, workers)?;
    let layout = Layout::new(responses.iter().collect());
    let batching = Batching::new(&layout, model.subjects, 1, rows);
    let quadrature = Quadrature::new(&batching, workers)?;
    let (variances, axes) = fitted.covariance.eigen().ok_or(Failure::because("no_start"))?;
    // The symmetric root, since rounding can turn an axis round, and with it a seed's draws.
    let root = Matrix::from_fn(axes.rows, axes.cols, |i, k| {
        axes[(i, k)] * variances[k].clamp(0.0, LARGEST_VARIANCE).powf(0.25)
    })
    .outer();
    let draw_parameters = |stream: &mut Stream| -> Vec<f64> {
        let normals: Vec<f64> = (0..root.cols).map(|_| stream.sample(StandardNormal)).collect();
        root.apply(&normals).iter().zip(&fitted.at).map(|(change, at)| at + change).collect()
    };
    let mut places = vec![0; model.subjects.total_rows()];
    rows.iter().enumerate().for_each(|(place, &row)| places[row] = place);
    let discrete = if model.responses[0].is_gaussian() { 0 } else { rows.len() };
    workers.map(draws.len(), batching.cost() * draws.len() as f64, |index| {
        let mut stream = stream(seed, draws.start + index);
        let (mut values, mut predictors) = (vec![f64::NAN; rows.len()], vec![f64::NAN; discrete]);
        let mut keep = |row: usize, value, predictor| {
            values[places[row]] = value;
            if discrete > 0 {
                predictors[places[row]] = predictor;
            }
        };
        // Cut points that do not rise are outside the posterior's support, and are drawn again.
        for _ in 0..10_000 {
            let at = draw_parameters(&mut stream);
            if quadrature.draw_outcomes(&at, &mut stream, workers, &mut keep)? {
                let cuts = at[layout.places[0].cuts.clone()].to_vec();
                return Ok(Drawn { values, predictors, cuts });
            }
        }
        Err(Failure::because("no_valid_draw"))
    })
}
