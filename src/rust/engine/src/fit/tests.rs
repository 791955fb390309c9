//! Every analytic derivative against differences. The values themselves are held against peers
//! and brute-force integrals in the R tests.

use super::gaussian::Gaussian;
use super::quadrature::Order;
use super::*;
use crate::family::Family::{self, *};
use crate::subjects::Subjects;
use numeric::newton::Evaluation;
use numeric::streams::stream;
use rand::RngExt;

const SUBJECTS: usize = 19;

#[derive(Clone, Copy, PartialEq)]
enum Tie {
    Full,
    Correlated,
    Shared,
}

/// Builds a model on arbitrary data, a fifth of them missing, and hands over a point to test at.
fn with_model(
    families: &[Family],
    effects: &[usize],
    tie: Tie,
    test: impl Fn(&Batching, Vec<f64>),
) {
    let mut random = stream(1, families.len());
    let subjects = Subjects::from_sizes((0..SUBJECTS).map(|i| 1 + i % 3));
    let rows = subjects.total_rows();
    let x = Matrix::from_fn(rows, 3, |_, j| if j == 0 { 1.0 } else { random.random() });
    let mut draw = |family: &Family| match family {
        _ if random.random_bool(0.2) => f64::NAN,
        Family::Gaussian => random.random(),
        Logit | Probit => f64::from(random.random_range(0..2)),
        _ => f64::from(random.random_range(0..3)),
    };
    let values: Vec<Vec<f64>> =
        families.iter().map(|f| (0..rows).map(|_| draw(f)).collect()).collect();
    let columns = |from: usize, to: usize| {
        numeric::Columns::new(rows, to - from, &x.values[from * rows..to * rows])
    };
    let response = |r: usize| {
        let borrows = tie == Tie::Shared && r > 0;
        let link = Link { effects: (0..effects[0]).collect(), design: columns(0, effects[0]) };
        Response {
            family: families[r],
            values: &values[r],
            fixed: columns(usize::from(matches!(families[r], Ordinal { .. })), 3),
            offset: Some(x.column(2)),
            random: columns(0, effects[r]),
            clusters: vec![usize::from(borrows); effects[r]],
            links: if borrows { vec![link] } else { vec![] },
            trials: None,
            tied: tie == Tie::Full,
        }
    };
    let model =
        Model { subjects: &subjects, responses: (0..families.len()).map(response).collect() };
    let responses = standardise(&model, &Workers::with_threads(1)).unwrap();
    let layout = Layout::new(responses.iter().collect());
    let mut at: Vec<f64> = (0..layout.size()).map(|_| random.random_range(-0.15..0.25)).collect();
    for places in layout.places.iter().filter(|places| !places.cuts.is_empty()) {
        at[places.cuts.end - 1] += 1.0;
    }
    test(&Batching::new(&layout, &subjects, 1, &[]), at);
}

fn assert_derivatives<T>(at: &[f64], mut function: impl FnMut(&[f64]) -> Evaluation<T>) {
    let (centre, step) = (function(at), 1e-5);
    let assert_close = |exact: f64, up: f64, down: f64| {
        let numeric = (up - down) / (2.0 * step);
        assert!((exact - numeric).abs() < 2e-5 * (1.0 + exact.abs()), "{exact} against {numeric}");
    };
    for k in 0..at.len() {
        let moved =
            |by: f64| (0..at.len()).map(|i| at[i] + by * f64::from(i == k)).collect::<Vec<_>>();
        let (up, down) = (function(&moved(step)), function(&moved(-step)));
        assert_close(centre.gradient[k], up.value, down.value);
        (0..at.len())
            .for_each(|i| assert_close(centre.hessian[(i, k)], up.gradient[i], down.gradient[i]));
    }
}

#[test]
fn closed_form_derivatives() {
    let workers = Workers::with_threads(1);
    let cases: [(&[usize], Tie); 4] = [
        (&[2], Tie::Full),
        (&[2, 1, 1], Tie::Full),
        (&[1, 2], Tie::Correlated),
        (&[2, 0], Tie::Shared),
    ];
    for (effects, tie) in cases {
        with_model(&vec![Family::Gaussian; effects.len()], effects, tie, |batching, at| {
            let gaussian = Gaussian::new(batching, true, &workers).unwrap();
            for reml in [false, true] {
                assert_derivatives(&at[batching.layout.means..], |at| {
                    gaussian.profile(at, reml, &workers).unwrap().unwrap()
                });
            }
        });
    }
}

#[test]
fn quadrature_derivatives_and_scores() {
    let (ordinal, multinomial) = (Ordinal { levels: 3 }, Multinomial { levels: 3 });
    let mut cases = vec![
        (vec![Logit], vec![2], Tie::Full),
        (vec![Family::Gaussian, Logit], vec![1, 0], Tie::Shared),
        (vec![Family::Gaussian, Poisson], vec![2, 0], Tie::Shared),
        (vec![Family::Gaussian, ordinal], vec![2, 1], Tie::Correlated),
        (vec![Family::Gaussian, Family::Gaussian], vec![1, 1], Tie::Full),
        (
            vec![ordinal, Family::Gaussian, multinomial, Logit, Family::Gaussian],
            vec![1, 0, 0, 0, 0],
            Tie::Full,
        ),
    ];
    for family in [Logit, Probit, Poisson, ordinal, multinomial] {
        cases.push((vec![Family::Gaussian, family], vec![1, 1], Tie::Full));
    }
    let workers = Workers::with_threads(1);
    for (families, effects, tie) in cases {
        with_model(&families, &effects, tie, |batching, at| {
            let nodes = vec![9; nodes::dimensions(batching, None).unwrap()];
            let mut quadrature = Quadrature::new(batching, &workers).unwrap();
            let scores =
                quadrature.scores(&at, &nodes, batching.subjects, &workers).unwrap().scores;
            let mut evaluate = |at: &[f64]| {
                quadrature.evaluate(at, &nodes, Order::Hessian, &workers).unwrap().unwrap()
            };
            for (k, slope) in evaluate(&at).gradient.iter().enumerate() {
                assert!((scores.column(k).iter().sum::<f64>() - slope).abs() < 1e-7);
            }
            assert_derivatives(&at, evaluate);
        });
    }
}

#[test]
fn the_two_likelihoods_agree_on_a_gaussian_model() {
    let workers = Workers::with_threads(1);
    with_model(&[Family::Gaussian; 2], &[2, 1], Tie::Full, |batching, at| {
        let variances = &at[batching.layout.means..];
        let closed = Gaussian::new(batching, true, &workers)
            .unwrap()
            .profile(variances, false, &workers)
            .unwrap()
            .unwrap();
        let at = [&closed.extra.coefficients[..], variances].concat();
        let by_rows = Quadrature::new(batching, &workers)
            .unwrap()
            .evaluate(&at, &[], Order::Gradient, &workers)
            .unwrap()
            .unwrap();
        assert!((closed.value - by_rows.value).abs() < 1e-9);
        assert!(by_rows.gradient[..batching.layout.means].iter().all(|slope| slope.abs() < 1e-9));
    });
}
