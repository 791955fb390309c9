//! One batch's part of the Gaussian deviance and of its derivatives.
//!
//! With P the error precision and D = L L' the covariance of the effects, a subject has
//! K = W'PW, F = W'P[X y], H = I + L'KL and C = L H^-1 L', and adds log|H| to the deviance and
//! -F'CF to S = [X y]'V^-1[X y]. Derivatives are taken in the entries of D and then in u (see
//! `precision`), in which V or its inverse is linear. The last of u is left out: the caller gets it
//! from the others, by homogeneity. Below, B = CF, N = I - KC, A = NK and T = NF.

use super::products::{Plan, Summary};
use numeric::lane_matrix::{LaneMatrix, dot};
use numeric::lanes::Lanes;
use numeric::{Matrix, fill, sum};
use std::ops::{Add, Index, Mul};

/// The variance parameters, as numbers.
pub struct Point<'a> {
    pub plan: &'a Plan,
    pub factor: Matrix,
    /// The entries of each pattern's P, and their derivatives in u, a column each.
    pub precisions: Vec<f64>,
    pub mixing: Matrix,
    /// The entries of D that can differ from zero.
    pub pairs: &'a [(usize, usize)],
}

impl Point<'_> {
    pub fn directions(&self) -> usize {
        self.pairs.len() + self.mixing.rows
    }
}

/// Which derivatives of S are wanted.
pub struct View {
    /// S is taken in these upper triangular combinations of the columns of [X y].
    pub projection: Matrix,
    /// The derivatives of the rows of S from here on are kept.
    pub first_kept: usize,
    /// The diagonal of S from here on enters the deviance.
    pub first_counted: usize,
}

/// Sums over batches for each direction but the last; matrices hold their lower triangle.
pub struct Derivatives {
    /// Of log|H|.
    pub gradient: Vec<Lanes>,
    /// Of log|H| and the counted diagonal of S.
    pub hessian: LaneMatrix,
    /// Of the kept rows of S.
    pub slopes: Vec<LaneMatrix>,
    /// The gradient of log|H| and the counted diagonal of S in each entry of each P, besides the
    /// totals' part; zero if u has one entry.
    pub by_precision: Vec<Lanes>,
}

impl Derivatives {
    pub fn zeros(point: &Point, view: &View) -> Self {
        let (size, columns) = (point.directions().saturating_sub(1), point.plan.columns);
        let slopes = vec![LaneMatrix::zeros(columns - view.first_kept, columns); size];
        let (hessian, by_precision) =
            (LaneMatrix::zeros(size, size), vec![Lanes::ZERO; point.plan.weights]);
        Self { gradient: vec![Lanes::ZERO; size], hessian, slopes, by_precision }
    }
}

/// K, F and what follows from them.
pub struct Posterior {
    k: LaneMatrix,
    f: LaneMatrix,
    kl: LaneMatrix,
    /// R with H^-1 = R R'.
    root: LaneMatrix,
    lr: LaneMatrix,
    c: LaneMatrix,
    b: LaneMatrix,
}

impl Posterior {
    pub fn new(point: &Point) -> Self {
        let (q, latents) = (point.factor.rows, point.factor.cols);
        let wide = |cols| LaneMatrix::zeros(q, cols);
        let (f, b, root) = (
            wide(point.plan.columns),
            wide(point.plan.columns),
            LaneMatrix::zeros(latents, latents),
        );
        Self { k: wide(q), f, kl: wide(latents), root, lr: wide(latents), c: wide(q), b }
    }

    /// Fills K, F and C from a batch's products, and returns det(R).
    #[inline(always)]
    pub fn update(&mut self, point: &Point, summary: &Summary) -> Lanes {
        let (Self { k, f, kl, root, lr, c, .. }, l) = (self, &point.factor);
        for (products, values, matrix) in
            [(&point.plan.random, &summary.random, &mut *k), (&point.plan.mixed, &summary.mixed, f)]
        {
            matrix.clear();
            for (product, &value) in products.iter().zip(values) {
                matrix[(product.row, product.col)] += value * point.precisions[product.weight];
            }
        }
        let (q, latents) = (l.rows, l.cols);
        k.mirror_lower();
        fill!(kl[i, d] = sum!(j in 0..q => k[(i, j)] * l[(j, d)]));
        fill!(root[d, e <= d] = sum!(i in 0..q => kl[(i, e)] * l[(i, d)]) + f64::from(d == e));
        let determinant = root.invert_to_root(0.0);
        fill!(lr[i, e] = sum!(d in e..latents => root[(d, e)] * l[(i, d)]));
        fill!(c[i, j <= i] = dot(lr.row(i), lr.row(j)));
        c.mirror_lower();
        determinant
    }

    #[inline(always)]
    fn update_b(&mut self) {
        let Self { f, c, b, .. } = self;
        fill!(b[i, col] = sum!(j in 0..c.rows => c[(i, j)] * f[(j, col)]));
    }

    /// Adds F'CF to the lower triangle of `total`.
    #[inline(always)]
    pub fn add_explained(&mut self, total: &mut LaneMatrix) {
        self.update_b();
        let (f, b) = (&self.f, &self.b);
        fill!(total[i, j <= i] = total[(i, j)] + sum!(k in 0..f.rows => f[(k, i)] * b[(k, j)]));
    }

    /// The posterior mean of the latent variables, R R' L'F v, for the residual combination v.
    #[inline(always)]
    pub fn latent_means(&self, residual: &[f64], means: &mut [Lanes]) {
        means.fill(Lanes::ZERO);
        for i in 0..self.f.rows {
            let fv = sum!((&f, &v) in self.f.row(i).iter().zip(residual) => f * v);
            means.iter_mut().zip(self.lr.row(i)).for_each(|(mean, &lr)| *mean += lr * fv);
        }
        self.root.apply_lower(means);
    }
}

/// What belongs to entry m of u: K_m, F_m, and R_m = F_m - K_m B.
#[derive(Clone)]
struct Part {
    k: LaneMatrix,
    f: LaneMatrix,
    r: LaneMatrix,
    ck: LaneMatrix,
}

pub struct Workspace {
    posterior: Posterior,
    parts: Vec<Part>,
    n: LaneMatrix,
    a: LaneMatrix,
    t: LaneMatrix,
    square: [LaneMatrix; 3],
    wide: LaneMatrix,
}

impl Workspace {
    pub fn new(point: &Point) -> Self {
        let square = || LaneMatrix::zeros(point.plan.effects, point.plan.effects);
        let wide = || LaneMatrix::zeros(point.plan.effects, point.plan.columns);
        Self {
            posterior: Posterior::new(point),
            parts: vec![
                Part { k: square(), f: wide(), r: wide(), ck: square() };
                point.mixing.rows.saturating_sub(1)
            ],
            n: square(),
            a: square(),
            t: wide(),
            square: [square(), square(), square()],
            wide: wide(),
        }
    }

    #[inline(always)]
    pub fn add_derivatives(
        &mut self,
        point: &Point,
        view: &View,
        summary: &Summary,
        sums: &mut Derivatives,
    ) {
        self.posterior.update(point, summary);
        project(&mut self.posterior.f, view);
        let (Posterior { k, f, c, .. }, q) = (&self.posterior, point.plan.effects);
        fill!(self.n[i, j] = -dot(k.row(i), c.row(j)) + f64::from(i == j));
        fill!(self.a[i, j] = dot(self.n.row(i), k.row(j)));
        fill!(self.t[i, col] = sum!(l in 0..q => self.n[(i, l)] * f[(l, col)]));
        if !self.parts.is_empty() {
            self.posterior.update_b();
            self.load_parts(point, view, summary);
            self.add_precision_gradient(point, view, summary, sums);
        }
        self.add_effect_directions(point, view, summary.count, sums);
        for m in 0..self.parts.len() {
            self.add_precision_direction(m, point, view, summary.count, sums);
            self.add_precision_curvature(m, point, view, summary.count, sums);
        }
    }

    /// Unpacks each K_m and projected F_m.
    #[inline(always)]
    fn load_parts(&mut self, point: &Point, view: &View, summary: &Summary) {
        for part in &mut self.parts {
            part.k.clear();
            part.f.clear();
        }
        for (product, &value) in point.plan.random.iter().zip(&summary.random) {
            for (part, &share) in self.parts.iter_mut().zip(point.mixing.column(product.weight)) {
                part.k[(product.row, product.col)] += value * share;
            }
        }
        // Where patterns are many, a batch has few of them.
        let mixed = point.plan.mixed.iter().zip(&summary.mixed);
        for (product, &value) in mixed.filter(|(_, value)| **value != Lanes::ZERO) {
            for (part, &share) in self.parts.iter_mut().zip(point.mixing.column(product.weight)) {
                part.f[(product.row, product.col)] += value * share;
            }
        }
        for part in &mut self.parts {
            part.k.mirror_lower();
            project(&mut part.f, view);
        }
    }

    /// The deviance has the derivatives C + BB' in K and -2 B in F, over the counted columns.
    #[inline(always)]
    fn add_precision_gradient(
        &mut self,
        point: &Point,
        view: &View,
        summary: &Summary,
        sums: &mut Derivatives,
    ) {
        let (Posterior { c, b, .. }, [in_k, ..], in_f) =
            (&self.posterior, &mut self.square, &mut self.wide);
        let counted = |i: usize| &b.row(i)[view.first_counted..];
        fill!(in_k[i, j <= i] = (c[(i, j)] * summary.count + dot(counted(i), counted(j))) * (2.0 * half(i, j)));
        fill!(in_f[i, col] = sum!(k in view.first_counted..b.cols => b[(i, k)] * view.projection[(col, k)]) * -2.0);
        for (products, values, slopes) in
            [(&point.plan.random, &summary.random, in_k), (&point.plan.mixed, &summary.mixed, in_f)]
        {
            for (product, &value) in products.iter().zip(values) {
                sums.by_precision[product.weight] += value * slopes[(product.row, product.col)];
            }
        }
    }

    /// In a direction E of D: dS = -T'ET, dlog|H| = tr(AE), and with a second direction G the
    /// curvature is tr(E A G (2 TT' - A)).
    #[inline(always)]
    fn add_effect_directions(
        &mut self,
        point: &Point,
        view: &View,
        count: Lanes,
        sums: &mut Derivatives,
    ) {
        let (a, t, [m, ..]) = (&self.a, &self.t, &mut self.square);
        let counted = |i: usize| &t.row(i)[view.first_counted..];
        fill!(m[i, j <= i] = dot(counted(i), counted(j)) * 2.0 - a[(i, j)] * count);
        m.mirror_lower();
        for (direction, &(i, j)) in point.pairs.iter().enumerate() {
            sums.gradient[direction] += a[(i, j)] * count * (2.0 * half(i, j));
            for row in view.first_kept..t.cols {
                let (left, right) = (t[(i, row)] * half(i, j), t[(j, row)] * half(i, j));
                let slopes =
                    sums.slopes[direction].row_mut(row - view.first_kept)[..=row].iter_mut();
                for ((slope, &ti), &tj) in slopes.zip(t.row(i)).zip(t.row(j)) {
                    *slope -= left * tj + right * ti;
                }
            }
            for (other, &pair) in point.pairs[..=direction].iter().enumerate() {
                sums.hessian[(direction, other)] += trace_between(a, &*m, (i, j), pair);
            }
        }
    }

    /// In entry m of u: dS = -F_m'B - B'R_m, besides the totals' part, and dlog|H| = tr(C K_m).
    #[inline(always)]
    fn add_precision_direction(
        &mut self,
        m: usize,
        point: &Point,
        view: &View,
        count: Lanes,
        sums: &mut Derivatives,
    ) {
        let (Posterior { c, b, .. }, Part { k, f, r, ck }) = (&self.posterior, &mut self.parts[m]);
        let (q, direction) = (k.rows, point.pairs.len() + m);
        fill!(ck[i, j] = sum!(l in 0..q => c[(i, l)] * k[(l, j)]));
        sums.gradient[direction] += sum!(i in 0..q => ck[(i, i)]) * count;
        for row in view.first_kept..f.cols {
            for i in 0..q {
                r[(i, row)] = f[(i, row)] - sum!(l in 0..q => k[(i, l)] * b[(l, row)]);
                let (left, right) = (b[(i, row)], r[(i, row)]);
                let slopes =
                    sums.slopes[direction].row_mut(row - view.first_kept)[..=row].iter_mut();
                for ((slope, &f), &b) in slopes.zip(f.row(i)).zip(b.row(i)) {
                    *slope -= left * f + right * b;
                }
            }
        }
    }

    /// Against a direction E of D the curvature is tr(E (N K_m - 2 T R_m') N'), and against
    /// entry l of u it is -2 tr(R_m' C R_l) - tr(C K_m C K_l).
    #[inline(always)]
    fn add_precision_curvature(
        &mut self,
        m: usize,
        point: &Point,
        view: &View,
        count: Lanes,
        sums: &mut Derivatives,
    ) {
        let (Part { k, r, ck, .. }, n, t) = (&self.parts[m], &self.n, &self.t);
        let ([_, inner, y], cr, c) = (&mut self.square, &mut self.wide, &self.posterior.c);
        let (q, direction, counted) = (k.rows, point.pairs.len() + m, view.first_counted..t.cols);
        fill!(inner[i, j] = sum!(l in 0..q => n[(i, l)] * k[(l, j)]) * count
            - sum!(col in counted.clone() => t[(i, col)] * r[(j, col)]) * 2.0);
        fill!(y[i, j] = sum!(l in 0..q => inner[(i, l)] * n[(j, l)]));
        for (other, &(i, j)) in point.pairs.iter().enumerate() {
            sums.hessian[(direction, other)] += (y[(i, j)] + y[(j, i)]) * half(i, j);
        }
        for i in 0..q {
            for col in counted.clone() {
                cr[(i, col)] = sum!(l in 0..q => c[(i, l)] * r[(l, col)]);
            }
        }
        for (l, other) in self.parts[..=m].iter().enumerate() {
            let fitted =
                sum!(i in 0..q => sum!(col in counted.clone() => cr[(i, col)] * other.r[(i, col)]));
            let trace = sum!(i in 0..q => sum!(j in 0..q => ck[(i, j)] * other.ck[(j, i)]));
            sums.hessian[(direction, point.pairs.len() + l)] -= fitted * 2.0 + trace * count;
        }
    }
}

#[inline(always)]
fn project(matrix: &mut LaneMatrix, view: &View) {
    for i in 0..matrix.rows {
        let row = matrix.row_mut(i);
        for col in (view.first_kept..row.len()).rev() {
            row[col] = sum!((&entry, &weight) in row[..=col].iter().zip(view.projection.column(col)) => entry * weight);
        }
    }
}

/// The direction of entry (i, j) of a symmetric matrix is half(i, j) (e_i e_j' + e_j e_i').
#[inline(always)]
pub fn half(i: usize, j: usize) -> f64 {
    if i == j { 0.5 } else { 1.0 }
}

/// tr(E A F M) for symmetric A and M, and the directions E of entry (i, j) and F of entry (k, l).
#[inline(always)]
pub fn trace_between<T, Square>(
    a: &Square,
    m: &Square,
    (i, j): (usize, usize),
    (k, l): (usize, usize),
) -> T
where
    T: Copy + Add<Output = T> + Mul<Output = T> + Mul<f64, Output = T>,
    Square: Index<(usize, usize), Output = T>,
{
    let sum = a[(j, k)] * m[(l, i)]
        + a[(j, l)] * m[(k, i)]
        + a[(i, k)] * m[(l, j)]
        + a[(i, l)] * m[(k, j)];
    sum * (half(i, j) * half(k, l))
}
