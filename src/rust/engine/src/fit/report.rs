//! From the engine's own scale back to the user's.

use super::layout::Layout;
use numeric::Matrix;
use numeric::jet::Jet;
use numeric::lanes::dot;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `row` is the design column, and `col` the predictor of a multinomial.
    Coefficient,
    /// `row` is the cut point.
    Cut,
    /// The theta of `source`'s indicator `row` in predictor `col`.
    Association,
    /// `row` is the link.
    Loading,
    /// Between own effect `row` of `response` and own effect `col` of `source`.
    EffectCovariance,
    /// Between the errors of `response` and `source`.
    ErrorCovariance,
}

#[derive(Clone, Copy, Debug)]
pub struct Label {
    pub kind: Kind,
    pub response: usize,
    pub source: usize,
    pub row: usize,
    pub col: usize,
}

/// The parameters on the user's scale, and their derivatives in the engine's.
pub struct Report {
    pub labels: Vec<Label>,
    pub estimates: Vec<f64>,
    /// A column for each estimate.
    slopes: Vec<f64>,
    size: usize,
}

impl Report {
    pub fn new(layout: &Layout, at: &[f64]) -> Self {
        let mut report = Self { labels: vec![], estimates: vec![], slopes: vec![], size: at.len() };
        for r in 0..layout.responses.len() {
            report.add_coefficients(layout, r, at);
            report.add_associations(layout, r, at);
        }
        report.add_loadings(layout, at);
        report.add_effect_covariances(layout, &at[layout.means..]);
        report.add_error_covariances(layout, &at[layout.means..]);
        report
    }

    pub fn jacobian(&self) -> Matrix {
        Matrix { rows: self.size, cols: self.labels.len(), values: self.slopes.clone() }.transpose()
    }

    /// Adds an estimate whose derivatives are `slopes` from parameter `first` on, and gives them all.
    fn add(&mut self, label: Label, estimate: f64, first: usize, slopes: &[f64]) -> &mut [f64] {
        self.labels.push(label);
        self.estimates.push(estimate);
        let start = self.slopes.len();
        self.slopes.resize(start + self.size, 0.0);
        self.slopes[start + first..][..slopes.len()].copy_from_slice(slopes);
        &mut self.slopes[start..]
    }

    fn add_coefficients(&mut self, layout: &Layout, r: usize, at: &[f64]) {
        let (standard, places) = (layout.responses[r], &layout.places[r]);
        let (size, transform) =
            (standard.fixed.cols, standard.fixed.transpose().scaled(standard.scale));
        let label = |kind, row, col| Label { kind, response: r, source: r, row, col };
        let centre = if standard.response.is_gaussian() { 1.0 / standard.scale } else { 0.0 };
        // An ordinal design's row of ones comes first; the cut points take up its constant.
        let skipped = transform.cols - size;
        for predictor in 0..standard.response.predictors() {
            let first = places.coefficients.start + predictor * size;
            for j in 0..size {
                let slopes = transform.column(skipped + j);
                let estimate =
                    dot(slopes, &at[first..]) + centre * dot(slopes, &standard.least_squares);
                self.add(label(Kind::Coefficient, j, predictor), estimate, first, slopes);
            }
        }
        for (k, index) in places.cuts.clone().enumerate() {
            let (first, slopes) = (places.coefficients.start, transform.clone().scaled(-1.0));
            let estimate = at[index] + dot(slopes.column(0), &at[first..]);
            self.add(label(Kind::Cut, k, 0), estimate, first, slopes.column(0))[index] = 1.0;
        }
    }

    fn add_associations(&mut self, layout: &Layout, r: usize, at: &[f64]) {
        let standard = layout.responses[r];
        let terms = (0..standard.response.predictors())
            .flat_map(|col| layout.received(r).map(move |term| (term, col)));
        for (index, ((source, row), col)) in layout.places[r].associations.clone().zip(terms) {
            let unit = standard.scale / layout.responses[source].spread;
            self.add(
                Label { kind: Kind::Association, response: r, source, row, col },
                at[index] * unit,
                index,
                &[unit],
            );
        }
    }

    fn add_loadings(&mut self, layout: &Layout, at: &[f64]) {
        let loadings = &layout.covariance.loadings;
        for (k, loading) in loadings.iter().enumerate() {
            let row =
                loadings[..k].iter().filter(|earlier| earlier.response == loading.response).count();
            let index = layout.means + layout.covariance.factor.len() + k;
            let label =
                Label { kind: Kind::Loading, response: loading.response, source: 0, row, col: 0 };
            if layout.covariance.loadings_are_products() {
                let entry = layout.means + layout.covariance.diagonal(0);
                let divisor = at[entry].abs().max(1e-12).copysign(at[entry]);
                let (unit, estimate) = (loading.unit / divisor, loading.unit * at[index] / divisor);
                self.add(label, estimate, index, &[unit])[entry] = -estimate / divisor;
            } else {
                self.add(label, at[index] * loading.unit, index, &[loading.unit]);
            }
        }
    }

    /// With B = (the user's effects) / a, the covariance is B B'; B is linear in F.
    fn add_effect_covariances(&mut self, layout: &Layout, at: &[f64]) {
        let (covariance, units) = (&layout.covariance, effect_units(layout));
        let root = effect_root(layout, at);
        let owners = covariance
            .effects
            .iter()
            .enumerate()
            .flat_map(|(r, effects)| (0..effects.len()).map(move |j| (r, j)));
        let owners: Vec<(usize, usize)> = owners.collect();
        let cluster = |(r, j): (usize, usize)| layout.responses[r].response.clusters[j];
        for (i, &(response, row)) in owners.iter().enumerate() {
            for (j, &(source, col)) in owners[..=i]
                .iter()
                .enumerate()
                .filter(|(_, other)| cluster(**other) == cluster(owners[i]))
            {
                let estimate = (0..root.cols).map(|d| root[(i, d)] * root[(j, d)]).sum();
                let slope = |&(e, d): &(usize, usize)| {
                    units[(i, e)] * root[(j, d)] + root[(i, d)] * units[(j, e)]
                };
                let slopes: Vec<f64> = covariance.factor.iter().map(slope).collect();
                self.add(
                    Label { kind: Kind::EffectCovariance, response, source, row, col },
                    estimate,
                    layout.means,
                    &slopes,
                );
            }
        }
    }

    fn add_error_covariances(&mut self, layout: &Layout, at: &[f64]) {
        let covariance = &layout.covariance;
        for (&(g, h), jet) in covariance.errors.iter().zip(covariance.error_jets(at)) {
            let (response, source) = (covariance.gaussians[g], covariance.gaussians[h]);
            let mut scaled = Jet::constant(0.0, at.len());
            scaled.add_scaled(
                layout.responses[response].scale * layout.responses[source].scale,
                &jet,
            );
            let label = Label { kind: Kind::ErrorCovariance, response, source, row: 0, col: 0 };
            self.add(label, scaled.value, layout.means, scaled.gradient());
        }
    }
}

/// Takes the standard effects to the user's.
fn effect_units(layout: &Layout) -> Matrix {
    let size = layout.covariance.latent.len();
    let mut units = Matrix::zeros(size, size);
    for (standard, effects) in layout.responses.iter().zip(&layout.covariance.effects) {
        for (j, effect) in effects.clone().enumerate() {
            numeric::lanes::add_scaled(
                &mut units.column_mut(effect)[effects.clone()],
                standard.scale,
                standard.effects.column(j),
            );
        }
    }
    units
}

/// Takes the latent variables to the user's effects, at the given variance parameters.
pub fn effect_root(layout: &Layout, at: &[f64]) -> Matrix {
    let size = layout.covariance.latent.len();
    let mut factor = Matrix::zeros(size, size);
    layout.covariance.factor.iter().zip(at).for_each(|(&place, &value)| factor[place] = value);
    effect_units(layout).times(&factor)
}

/// What the change of scale adds to the log-likelihood: the Gaussian responses' units and, under
/// REML, the determinant of the change of their designs.
pub fn ln_jacobian(layout: &Layout, reml: bool) -> f64 {
    let part = |&r: &usize| {
        let standard = layout.responses[r];
        let design =
            (0..standard.fixed.cols).map(|j| (standard.fixed[(j, j)] * standard.scale).ln());
        f64::from(reml) * design.sum::<f64>() - standard.rows.len() as f64 * standard.scale.ln()
    };
    layout.covariance.gaussians.iter().map(part).sum()
}
