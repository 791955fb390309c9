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
    let draw_parameters = |number: usize| {
        let mut stream = stream(seed, draws.start + number);
        let draw = |_| -> Vec<f64> {
            let normals: Vec<f64> = (0..root.cols).map(|_| stream.sample(StandardNormal)).collect();
            root.apply(&normals).iter().zip(&fitted.at).map(|(change, at)| at + change).collect()
        };
        // Cut points that do not rise are outside the posterior's support, and are drawn again.
        let at = (0..10_000).map(draw).find(|at| quadrature.is_inside(at));
        Ok((at.ok_or(Failure::because("no_valid_draw"))?, stream))
    };
    let mut places = vec![0; model.subjects.total_rows()];
    rows.iter().enumerate().for_each(|(place, &row)| places[row] = place);
    let discrete = if model.responses[0].is_gaussian() { 0 } else { rows.len() };
    let blank = |(at, _): &(Vec<f64>, Stream)| Drawn {
        values: vec![f64::NAN; rows.len()],
        predictors: vec![f64::NAN; discrete],
        cuts: at[layout.places[0].cuts.clone()].to_vec(),
    };
    let (together, cost) = ((draws.len() / 10).clamp(1, 5), batching.cost() * draws.len() as f64);
    let runs = workers.map_chunks(draws.len(), together, cost, |run| {
        let mut imputations = run.map(draw_parameters).collect::<Result<Vec<_>>>()?;
        let mut drawn: Vec<Drawn> = imputations.iter().map(blank).collect();
        quadrature.draw_outcomes(&mut imputations, workers, |k, row, value, predictor| {
            drawn[k].values[places[row]] = value;
            if discrete > 0 {
                drawn[k].predictors[places[row]] = predictor;
            }
        })?;
        Ok(drawn)
    })?;
    Ok(runs.into_iter().flatten().collect())
}
