//! The statistics of auxlong, in pure Rust. One module per topic, named as in R.

pub mod dropout;
pub mod family;
pub mod fit;
pub mod gee;
pub mod impute;
pub mod marginal;
pub mod panel;
pub mod regression;
pub mod spline;
pub mod subjects;
pub mod visits;
