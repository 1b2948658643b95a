//! These draw for real, and so need an adapter. A software one will do.

mod cli;
mod drawing;
mod picking;
mod yard;
