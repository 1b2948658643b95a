//! The command line.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum, value_parser};
use pleach::Backend;

use crate::terminal;

/// Runs pleach on a glTF file, or on a generated city of a million nodes.
#[derive(Parser)]
#[command(version)]
pub(crate) struct Args {
    /// A .gltf or .glb file [default: the city]
    pub(crate) file: Option<PathBuf>,

    /// Which scene of the file [default: the one it names, or else the first]
    #[arg(long, value_name = "N", requires = "file")]
    pub(crate) scene: Option<usize>,

    /// Tile the model N times and run the frames on that
    #[arg(long, value_name = "N", requires = "file", value_parser = value_parser!(u32).range(1..))]
    pub(crate) copies: Option<u32>,

    /// Pose the model by the file's animation N
    #[arg(long, value_name = "N", requires = "file", conflicts_with = "copies")]
    pub(crate) animation: Option<usize>,

    /// The time of that pose in seconds, clamped to the animation's ends
    #[arg(long, value_name = "T", requires = "animation", default_value_t = 0.0)]
    #[arg(allow_negative_numbers = true, value_parser = seconds)]
    pub(crate) time: f64,

    /// Print the order, hidden nodes, world matrices, morph weights and bounds as one JSON object
    #[arg(long, requires = "file", conflicts_with = "copies")]
    pub(crate) json: bool,

    /// Save the scene as .gltf or .glb
    #[arg(long, value_name = "OUT", requires = "file", conflicts_with = "copies")]
    pub(crate) save: Option<PathBuf>,

    /// Save the meshes, materials, images, skins and animations too, so that other programs draw it
    #[arg(long, requires = "save")]
    pub(crate) with_assets: bool,

    /// Draw the boxes and the frustum from above
    #[arg(long, value_name = "OUT")]
    pub(crate) png: Option<PathBuf>,

    /// Print at most N nodes of the tree
    #[arg(long, value_name = "N", requires = "file", default_value_t = 1000)]
    pub(crate) tree_nodes: usize,

    /// Threads to work on [default: one for each processor]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub(crate) threads: Option<u16>,

    /// SIMD back end [default: the fastest available]
    #[arg(long)]
    pub(crate) simd: Option<Simd>,
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    let finite = text.parse().ok().filter(|time: &f64| time.is_finite());
    finite.ok_or("expected a number of seconds, such as 1.5")
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Simd {
    Portable,
    Avx2,
}

impl From<Simd> for Backend {
    fn from(simd: Simd) -> Self {
        match simd {
            Simd::Portable => Self::Portable,
            Simd::Avx2 => Self::Avx2,
        }
    }
}

impl Args {
    /// The arguments, or the exit status once help or an error has been printed.
    pub(crate) fn read() -> Result<Self, ExitCode> {
        // clap's own exit has status 2, and quotes arguments unescaped.
        Self::try_parse().map_err(|error| {
            if error.use_stderr() {
                error.to_string().lines().for_each(terminal::complain);
                return ExitCode::FAILURE;
            }
            // Nobody is left to tell if the help cannot be printed.
            let _ = error.print();
            ExitCode::SUCCESS
        })
    }
}
