//! Natural cubic splines on long columns, and the quantiles for their knots.

/// The values that stand at rising `places`, from zero, once `values` are sorted.
pub fn order_statistics(values: &mut [f64], places: &[usize]) -> Vec<f64> {
    fn select(values: &mut [f64], places: &[usize], first: usize) {
        let Some(&middle) = places.get(places.len() / 2) else { return };
        let (below, _, above) = values.select_nth_unstable_by(middle - first, f64::total_cmp);
        select(below, &places[..places.partition_point(|&place| place < middle)], first);
        select(above, &places[places.partition_point(|&place| place <= middle)..], middle + 1);
    }
    select(values, places, 0);
    places.iter().map(|&place| values[place]).collect()
}

/// Writes, at `points`, the curve that has the given `values` and `slopes` at the `knots`. It is
/// cubic between them, and straight beyond.
pub fn interpolate(
    knots: &[f64],
    values: &[f64],
    slopes: &[f64],
    points: &[f64],
    target: &mut [f64],
) {
    let last = knots.len() - 1;
    for (target, &point) in target.iter_mut().zip(points) {
        let k = knots[1..last].iter().filter(|&&knot| knot <= point).count();
        let (inside, width) = (point.clamp(knots[0], knots[last]), knots[k + 1] - knots[k]);
        let (u, rise) = ((inside - knots[k]) / width, values[k + 1] - values[k]);
        let bow = (1.0 - u) * (slopes[k] * width - rise) - u * (slopes[k + 1] * width - rise);
        let beyond = (point - inside) * slopes[if point < inside { 0 } else { last }];
        *target = values[k] + u * (rise + (1.0 - u) * bow) + beyond;
    }
}

/// A basis with knots at the quantiles, in the truncated-power form, which leaves the straight
/// line out.
pub struct Spline {
    /// Rising, the outer two included.
    knots: Vec<f64>,
}

impl Spline {
    /// With up to `interior` knots, from the values on `rows` that are not NaN.
    pub fn new(values: &[f64], rows: &[usize], interior: usize) -> Self {
        let mut known: Vec<f64> = rows.iter().map(|&row| values[row]).collect();
        known.retain(|value| !value.is_nan());
        let place = |k: usize| (known.len() * k).div_ceil(interior + 1).saturating_sub(1);
        let places: Vec<usize> =
            (0..interior + 2).filter(|_| !known.is_empty()).map(place).collect();
        let mut knots = order_statistics(&mut known, &places);
        knots.dedup();
        Self { knots }
    }

    /// The number of columns.
    pub fn size(&self) -> usize {
        self.knots.len().saturating_sub(2)
    }

    /// Writes column k at `values`: d_k - d_last, where d_k is the cube beyond knot k, less that
    /// beyond the top one, over the distance between the two. NaN gives zero.
    pub fn column(&self, k: usize, values: &[f64], target: &mut [f64]) {
        let (own, last, top) =
            (self.knots[k], self.knots[self.size()], self.knots[self.size() + 1]);
        let span = top - self.knots[0];
        let (own_unit, last_unit) = (span / (top - own), span / (top - last));
        for (target, value) in target.iter_mut().zip(values) {
            let cube = |knot: f64| ((value - knot).max(0.0) * span.recip()).powi(3);
            *target = (cube(own) - cube(top)) * own_unit - (cube(last) - cube(top)) * last_unit;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_statistics_are_those_of_a_sort() {
        let mut values: Vec<f64> = (0..1000).map(|i| f64::from(i * 7919 % 1000 / 2)).collect();
        let found = order_statistics(&mut values, &[0, 0, 3, 4, 500, 999, 999]);
        assert_eq!(found, [0.0, 0.0, 1.0, 2.0, 250.0, 499.0, 499.0]);
    }

    #[test]
    fn ties_and_missing_values_cost_knots() {
        let size = |values: &[f64]| Spline::new(values, &Vec::from_iter(0..values.len()), 3).size();
        assert_eq!(size(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, f64::NAN]), 3);
        assert_eq!([size(&[0.0, 1.0, 1.0, 0.0]), size(&[2.0]), size(&[f64::NAN])], [0; 3]);
    }
}
