//! Each fit is held against a log-likelihood written out here, by finite differences.

use super::*;
use numeric::special::normal_cdf;
use numeric::streams::stream;
use rand::RngExt;

const ROWS: usize = 600;
const DISCRETE: [Family; 5] = [
    Family::Logit,
    Family::Probit,
    Family::Poisson,
    Family::Ordinal { levels: 4 },
    Family::Multinomial { levels: 4 },
];

fn uniform(task: usize) -> Vec<f64> {
    let mut stream = stream(1, task);
    (0..ROWS).map(|_| stream.random()).collect()
}

fn outcome(family: Family, x: &[f64]) -> Vec<f64> {
    let levels = if matches!(family, Family::Logit | Family::Probit) { 2.0 } else { 4.0 };
    x.iter().zip(uniform(9)).map(|(x, u)| (levels * (0.2 * x + 0.8 * u)).floor()).collect()
}

fn plain_loglik(model: &Regression, at: &[f64]) -> f64 {
    let (size, cdf) = (model.columns.len(), |x: f64| 1.0 / (1.0 + (-x).exp()));
    let row_loglik = |i: usize| {
        let offset = model.offset.map_or(0.0, |offset| offset[i]);
        let eta = |k: usize| {
            offset + (0..size).map(|j| model.columns[j][i] * at[k * size + j]).sum::<f64>()
        };
        let (y, k) = (model.values[i], model.values[i] as usize);
        match model.family {
            Family::Logit => cdf((2.0 * y - 1.0) * eta(0)).ln(),
            Family::Probit => normal_cdf((2.0 * y - 1.0) * eta(0)).ln(),
            Family::Poisson => y * eta(0) - eta(0).exp() - ln_factorial(y),
            Family::Ordinal { .. } => {
                let cuts = [&[f64::NEG_INFINITY], &at[size..], &[f64::INFINITY]].concat();
                (cdf(cuts[k + 1] - eta(0)) - cdf(cuts[k] - eta(0))).ln()
            }
            Family::Multinomial { levels } => {
                let odds = |k: usize| if k == 0 { 1.0 } else { eta(k - 1).exp() };
                (odds(k) / (0..levels).map(odds).sum::<f64>()).ln()
            }
            Family::Gaussian => -0.5 * (y - eta(0)).powi(2),
        }
    };
    model.rows.iter().map(|&i| model.weights.map_or(1.0, |w| w[i]) * row_loglik(i)).sum()
}

/// Along the columns of `root`, the slope is zero and the curvature is minus the identity.
fn assert_is_maximum(fit: &Fit, objective: impl Fn(&[f64]) -> f64) {
    let h = 1e-2;
    let moved = |j: usize, a: f64, k: usize, b: f64| {
        let mut at = fit.coefficients.clone();
        add_scaled(&mut at, a, fit.root.column(j));
        add_scaled(&mut at, b, fit.root.column(k));
        objective(&at)
    };
    assert_eq!(fit.ending, Ending::Converged);
    for j in 0..fit.root.cols {
        assert!(((moved(j, h, j, 0.0) - moved(j, -h, j, 0.0)) / h).abs() < 1e-4);
        for k in 0..=j {
            let second =
                moved(j, h, k, h) - moved(j, h, k, -h) - moved(j, -h, k, h) + moved(j, -h, k, -h);
            assert!((second / (4.0 * h * h) + f64::from(j == k)).abs() < 1e-4);
        }
    }
}

#[test]
fn every_family_reaches_its_maximum_with_and_without_aliased_columns() {
    let (ones, x, weights, offset) = (vec![1.0; ROWS], uniform(0), uniform(1), uniform(2));
    let year: Vec<f64> = uniform(3).iter().map(|u| 2000.0 + 10.0 * u).collect();
    let twin: Vec<f64> = x.iter().map(|x| 3.0 - 2.0 * x).collect();
    let rows: Vec<usize> = (0..ROWS).filter(|row| row % 11 != 0).collect();
    let workers = Workers::with_threads(1);
    for family in DISCRETE.into_iter().chain([Family::Gaussian]) {
        for extra in [&ones, &twin] {
            let columns = &[&ones[..], &x, extra, &year][cuts(family).min(1)..];
            let values = outcome(family, &x);
            let plain = Regression::new(family, columns, &rows, &values);
            let model = Regression { weights: Some(&weights), offset: Some(&offset), ..plain };
            let fit = model.fit(&Options::default(), &workers).unwrap();
            assert_eq!(fit.kept.len(), columns.len() - 1);
            assert_is_maximum(&fit, |at| plain_loglik(&model, at));
            let value =
                if family == Family::Gaussian { -0.5 * fit.residual_sum } else { fit.loglik };
            assert!((value - plain_loglik(&model, &fit.coefficients)).abs() < 1e-7);
            // A loose search ends at once, and so at the same place, only if it starts there.
            let warm =
                Options { start: Some(&fit.coefficients), tolerance: 1.0, ..Options::default() };
            assert!((model.fit(&warm, &workers).unwrap().loglik - fit.loglik).abs() < 1e-9);
        }
    }
}

#[test]
fn a_ridge_keeps_collinear_columns() {
    let (ones, x, rows) = (vec![1.0; ROWS], uniform(0), Vec::from_iter(0..ROWS));
    let mean = x.iter().sum::<f64>() / ROWS as f64;
    let variance = x.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / ROWS as f64;
    let options =
        Options { penalty: Penalty::Ridge { slopes: 30.0, intercepts: 5.0 }, ..Options::default() };
    for family in [Family::Gaussian, Family::Logit] {
        let (columns, values) = ([&ones[..], &x, &x], outcome(family, &x));
        let model = Regression::new(family, &columns, &rows, &values);
        assert_is_maximum(&model.fit(&options, &Workers::with_threads(1)).unwrap(), |b| {
            let prior = 30.0 * variance * (b[1] * b[1] + b[2] * b[2])
                + 5.0 * (b[0] + mean * (b[1] + b[2])).powi(2);
            plain_loglik(&model, b) - 0.5 * prior
        });
    }
}

#[test]
fn separation_is_reported_and_firth_adds_a_half_to_each_cell() {
    let (ones, rows) = (vec![1.0; 30], Vec::from_iter(0..30));
    let group: Vec<f64> = rows.iter().map(|&row| f64::from(row >= 20)).collect();
    let values: Vec<f64> = rows.iter().map(|&row| f64::from(row < 6)).collect();
    let (columns, workers) = ([&ones[..], &group], Workers::with_threads(1));
    for family in [Family::Logit, Family::Probit, Family::Poisson] {
        let fit =
            Regression::new(family, &columns, &rows, &values).fit(&Options::default(), &workers);
        assert_eq!(fit.unwrap().ending, Ending::Separated);
    }
    let model = Regression::new(Family::Logit, &columns, &rows, &values);
    let fit =
        model.fit(&Options { penalty: Penalty::Firth, ..Options::default() }, &workers).unwrap();
    assert!((fit.coefficients[1] - (0.5_f64 / 10.5 * 14.5 / 6.5).ln()).abs() < 1e-7);
    // Rao's statistic of a two-by-two table is Pearson's.
    let null = model.fit(&Options { held: 1, ..Options::default() }, &workers).unwrap();
    assert!((null.score_statistic - 30.0 * 3600.0 / (20.0 * 10.0 * 6.0 * 24.0)).abs() < 1e-5);
}
