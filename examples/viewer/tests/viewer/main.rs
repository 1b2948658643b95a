//! These draw for real, and so need an adapter. A software one will do.

mod cli;
mod drawing;
mod levels;
mod model;
mod picking;
mod posing;
mod surfaces;
mod yard;
