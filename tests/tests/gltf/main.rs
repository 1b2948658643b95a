//! glTF import, on small files made here and on a corpus of real ones.

mod corpus;
mod errors;
mod files;
mod import;
mod tolerance;
