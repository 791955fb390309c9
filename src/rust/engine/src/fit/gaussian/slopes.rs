//! The Gaussian deviance's derivatives: summed over the batches by direction, then carried to the
//! variance parameters.

use super::Gaussian;
use super::kernel::{Derivatives, Point, View, Workspace};
use super::precision::Precision;
use super::products::Summary;
use numeric::jet::{Jet, pull_back};
use numeric::lanes::{Lanes, add_scaled, dot, vectorised};
use numeric::newton::Evaluation;
use numeric::special::LN_TWO_PI;
use numeric::{Matrix, Result, Workers};

pub struct Directions {
    /// The entries of D, then u.
    pub jets: Vec<Jet>,
    /// For each pattern.
    pub precisions: Vec<Precision>,
}

/// The derivatives by direction of log|H| and of the counted diagonal of S, and the slopes of S.
pub struct Slopes {
    gradient: Vec<f64>,
    pub hessian: Matrix,
    pub of_s: Vec<Matrix>,
    /// The gradient in each entry of each P.
    by_precision: Vec<f64>,
}

impl Directions {
    /// Multiplying P by a number and dividing D by it multiplies S by it and leaves H alone. So,
    /// by Euler's theorem, the derivative in the last entry p of u is S / p, or zero for
    /// log|H|, plus the other derivatives with these weights.
    pub fn relation(&self, point: &Point) -> Vec<f64> {
        let Some((last, others)) = self.jets.split_last() else { return Vec::new() };
        let sign = |k: usize| if k < point.pairs.len() { 1.0 } else { -1.0 };
        others.iter().enumerate().map(|(k, jet)| sign(k) * jet.value / last.value).collect()
    }
}

impl Gaussian<'_> {
    /// `s` is S in the columns of `view`.
    pub(super) fn derivatives(
        &self,
        (point, directions): (&Point, &Directions),
        view: &View,
        s: Matrix,
        workers: &Workers,
    ) -> Result<Slopes> {
        let (effects, columns) = (point.plan.effects, point.plan.columns);
        let size = point.directions() - 1;
        let operations = size * (effects * (effects + columns).pow(2) + size);
        let chunks = self.each_chunk(operations, workers, |summaries| {
            let sums = batch_derivatives(point, view, summaries);
            let totals = |lanes: &[Lanes]| lanes.iter().map(|l| l.sum()).collect::<Vec<_>>();
            let rows: Vec<_> = sums.slopes.iter().map(|rows| totals(&rows.values)).collect();
            (
                totals(&sums.gradient),
                sums.hessian.symmetric_total(),
                rows,
                totals(&sums.by_precision),
            )
        })?;
        let mut slopes = self.slopes_of_totals(point, view);
        for (gradient, hessian, rows, by_precision) in &chunks {
            add_scaled(&mut slopes.gradient, 1.0, gradient);
            slopes.hessian.add_scaled(1.0, hessian);
            add_scaled(&mut slopes.by_precision, 1.0, by_precision);
            // A row of the lower triangle is a column of the upper one.
            for (total, rows) in slopes.of_s.iter_mut().zip(rows) {
                add_scaled(&mut total.values[view.first_kept * columns..], 1.0, rows);
            }
        }
        for slope in &mut slopes.of_s {
            *slope = slope.transpose();
            slope.mirror_lower();
        }
        Ok(slopes.with_last_direction((point, directions), view, s))
    }

    /// What [X y]'P[X y] adds to each direction but the last.
    fn slopes_of_totals(&self, point: &Point, view: &View) -> Slopes {
        let (size, columns, totals) =
            (point.directions() - 1, point.plan.columns, &self.products.totals);
        let projected = view.projection.transpose();
        let slope = |direction: usize| {
            let mut total = Matrix::zeros(columns, columns);
            let Some(m) = direction.checked_sub(point.pairs.len()) else { return total };
            (0..totals.len()).for_each(|w| total.add_scaled(point.mixing[(m, w)], &totals[w]));
            projected.sandwich(&total)
        };
        let first = view.first_counted;
        let counted =
            Matrix::from_fn(columns, columns - first, |i, c| view.projection[(i, first + c)])
                .outer();
        Slopes {
            gradient: vec![0.0; size],
            hessian: Matrix::zeros(size, size),
            of_s: (0..size).map(slope).collect(),
            by_precision: totals.iter().map(|total| dot(&total.values, &counted.values)).collect(),
        }
    }

    /// From the subjects' deviance and its derivatives by direction to the log-likelihood.
    pub(super) fn complete<T>(
        &self,
        directions: &Directions,
        mut value: f64,
        slopes: Slopes,
        extra: T,
    ) -> Evaluation<T> {
        let Slopes { mut gradient, mut hessian, by_precision, .. } = slopes;
        let (mut rest, patterns) = (&by_precision[..], &self.products.plan.patterns);
        for (p, precision) in directions.precisions.iter().enumerate() {
            let (own, visits);
            ((own, rest), visits) =
                (rest.split_at(precision.values().len()), self.products.visits[p]);
            value +=
                visits * (precision.ln_determinant + patterns[p].members.len() as f64 * LN_TWO_PI);
            precision.add_derivatives((own, visits), self.pairs.len(), &mut gradient, &mut hessian);
        }
        let (mut gradient, hessian) =
            pull_back(&directions.jets, self.covariance.size(), &gradient, &hessian);
        gradient.iter_mut().for_each(|slope| *slope *= -0.5);
        Evaluation { value: -0.5 * value, gradient, hessian: hessian.scaled(-0.5), extra }
    }
}

impl Slopes {
    /// Adds the last direction by `Directions::relation` and by its own derivative, and the counted
    /// diagonal of S to the gradient.
    fn with_last_direction(
        self,
        (point, directions): (&Point, &Directions),
        view: &View,
        s: Matrix,
    ) -> Self {
        let Self { mut gradient, hessian: partial, mut of_s, mut by_precision } = self;
        let relation = directions.relation(point);
        let (last, inverse) = (relation.len(), directions.jets[relation.len()].value.recip());
        let mut slope = s.scaled(inverse);
        of_s.iter().zip(&relation).for_each(|(other, &weight)| slope.add_scaled(weight, other));
        of_s.push(slope);
        gradient.push(dot(&gradient, &relation));
        let counted = |k: usize| {
            (view.first_counted..point.plan.columns).map(|c| of_s[k][(c, c)]).sum::<f64>()
        };
        let known = |k: usize, l: usize| if k.max(l) < last { partial[(k, l)] } else { 0.0 };
        let mut hessian = Matrix::from_fn(last + 1, last + 1, known);
        for k in 0..=last {
            let own =
                if k < point.pairs.len() { gradient[k] + 2.0 * counted(k) } else { -gradient[k] };
            let entry = own * inverse + dot(&relation, hessian.column(k));
            (hessian[(last, k)], hessian[(k, last)]) = (entry, entry);
            gradient[k] += counted(k);
        }
        if let [slope] = point.mixing.values[..] {
            by_precision[0] = gradient[last] / slope;
        }
        Self { gradient, hessian, of_s, by_precision }
    }
}

pub fn no_columns() -> View {
    View { projection: Matrix::zeros(0, 0), first_kept: 0, first_counted: 0 }
}

pub fn batch_derivatives(point: &Point, view: &View, summaries: &[Summary]) -> Derivatives {
    let (mut workspace, mut sums) = (Workspace::new(point), Derivatives::zeros(point, view));
    vectorised(
        #[inline(always)]
        || {
            for summary in summaries {
                workspace.add_derivatives(point, view, summary, &mut sums);
            }
        },
    );
    sums
}
