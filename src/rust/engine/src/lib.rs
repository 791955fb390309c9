//! The statistics of auxlong, in pure Rust. One module per topic, named as in R.

pub mod family;
pub mod fit;
pub mod impute;
pub mod regression;
pub mod panel;
pub mod subjects;
