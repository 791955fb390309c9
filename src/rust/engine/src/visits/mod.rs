//! Informative visits (McCulloch, Neuhaus and Olin 2016).

pub mod condense;
pub mod intensity;
pub mod limits;
pub mod scenario;
pub mod score;
pub mod simulate;
pub mod spans;
pub mod weighting;
