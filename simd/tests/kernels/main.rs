//! Every kernel, on every back end that this processor has, against plain f64 arithmetic.

mod boxes;
mod masks;
mod matrices;
mod regions;
mod samples;
mod sizes;
mod skins;
mod whole;
mod windings;
