use super::*;

const SUBJECTS: usize = 60;
/// Nobody attends the third visit.
const VISITS: [usize; 3] = [0, 1, 3];
const ROWS: usize = SUBJECTS * VISITS.len();
const STRUCTURES: [Structure; 4] = [
    Structure::Unstructured,
    Structure::Kronecker(Within::Unstructured),
    Structure::Kronecker(Within::CompoundSymmetry),
    Structure::Kronecker(Within::Autoregressive),
];

fn noise(index: usize) -> f64 {
    ((index as f64 * 12.9898).sin() * 43_758.545).fract()
}

/// A design with a time-varying covariate, and two responses with gaps.
fn data() -> (Matrix, Matrix) {
    let x = Matrix::from_fn(ROWS, 3, |row, j| [1.0, (row % 3) as f64, noise(row + 9000)][j]);
    let y = Matrix::from_fn(ROWS, 2, |row, r| {
        let value = noise(row / 3) + noise(1000 + row) + 2.0 * noise(2000 * (r + 1) + row);
        if noise(7000 + r * ROWS + row) > 0.7 { f64::NAN } else { value + x[(row, 1)] }
    });
    (x, y)
}

fn model<'a>(x: &'a Matrix, y: &'a Matrix, structure: Structure, reml: bool) -> Model<'a> {
    let response = |r| Response { values: y.column(r), x: x.view(), offset: None };
    Model {
        subjects: Subjects::from_sizes([VISITS.len(); SUBJECTS]),
        visit: VISITS.repeat(SUBJECTS),
        responses: vec![response(0), response(1)],
        structure,
        reml,
    }
}

#[test]
fn derivatives_match_differences() {
    let ((x, y), workers, step) = (data(), Workers::with_threads(1), 1e-5);
    for (structure, reml) in STRUCTURES.into_iter().flat_map(|s| [(s, false), (s, true)]) {
        let model = model(&x, &y, structure, reml);
        let refitter = Refitter::new(&model, &workers).unwrap();
        let likelihood =
            Likelihood::new(&refitter.design, &model.responses, reml, &workers).unwrap();
        let evaluate = |k: usize, by: f64| {
            let mut at: Vec<f64> = (0..refitter.start.len()).map(|i| 0.3 * noise(i + 1)).collect();
            at[k] += by;
            refitter.evaluate(&likelihood, &at, &workers).unwrap().unwrap()
        };
        let centre = evaluate(0, 0.0);
        for k in 0..refitter.start.len() {
            let (up, down) = (evaluate(k, step), evaluate(k, -step));
            assert!(((up.value - down.value) / (2.0 * step) - centre.gradient[k]).abs() < 1e-5);
            for i in 0..refitter.start.len() {
                let slope = (up.gradient[i] - down.gradient[i]) / (2.0 * step);
                assert!((slope - centre.hessian[(i, k)]).abs() < 1e-5, "{structure:?} {i} {k}");
            }
        }
    }
}

#[test]
fn a_refit_equals_a_fresh_fit() {
    let ((x, y), workers) = (data(), Workers::with_threads(1));
    let mut other = y.clone();
    other.column_mut(0).iter_mut().enumerate().for_each(|(row, y)| *y += noise(row + 20_000));
    let refitter = Refitter::new(&model(&x, &y, Structure::Unstructured, true), &workers).unwrap();
    let refit = refitter.fit(other.column(0), &workers).unwrap();
    let (_, fresh) =
        Refitter::with_fit(&model(&x, &other, Structure::Unstructured, true), &workers).unwrap();
    assert_eq!(refit.status, Status::Converged);
    assert!((refit.loglik - fresh.loglik).abs() < 1e-9);
    assert!(refit.coefficients.iter().zip(&fresh.coefficients).all(|(a, b)| (a - b).abs() < 1e-6));
}

#[test]
fn the_work_per_iteration_does_not_grow_with_the_subjects() {
    let x = Matrix::from_fn(ROWS, 3, |row, j| [1.0, (row % 3) as f64, noise(row / 3)][j]);
    let y = Matrix::from_fn(ROWS, 2, |row, r| noise(row + r * ROWS));
    let model = model(&x, &y, Structure::Unstructured, false);
    let design = Design::new(&model, &Workers::with_threads(1)).unwrap();
    assert_eq!((design.patterns.len(), design.patterns[0].pseudo_subjects()), (1, 2));
}
