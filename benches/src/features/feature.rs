//! The groups of rows, and the function that measures each.

use std::fmt;

use anyhow::{Context, Result};

use super::bench::Bench;
use super::row::Row;
use super::{
    cliffs, clips, cull, editing, feed, find, hide, load, pick, skins, update, upkeep, upload,
    views, writers,
};
use crate::Shape;
use crate::plan::Plan;

/// A group of rows in the table of features.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Feature {
    /// The all-moved update with explicit matrices, pivots and world versions
    Update,
    /// The update of one small subtree
    Partial,
    /// Culling with layers and hidden nodes
    Cull,
    /// Finding by name
    Find,
    /// Hiding and showing a subtree
    Hide,
    /// Draw lists: five views at once, unsorted, and with blended nodes
    Views,
    /// What a little use of a feature costs the rest of a scene
    Cliffs,
    /// Finding and writing the matrices that have changed
    Feed,
    /// The nearest hit of a ray
    Pick,
    /// The all-moved update of skinned rigs
    Skins,
    /// The all-moved update with a feed cursor, without bounds, with motion, and in a large world
    Upkeep,
    /// A frame of writes, update and upload, beside a bare scene and plain arrays
    Upload,
    /// Writing a third of the rigs from parallel jobs, each through its own writer
    Writers,
    /// One clip on every rig: sampling and the update, beside plain arrays
    Clips,
    /// An editor's hitches: growing indexes, undo, children, tags and behaviours
    Editing,
    /// Loading glTF files beside the gltf crate, and saving
    Load,
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&crate::value_name(self))
    }
}

impl Feature {
    /// Measures its rows, and hands each to `report` once its results have been checked.
    pub(crate) fn measure(self, plan: &Plan, report: fn(Shape, Row)) -> Result<()> {
        type Measure = fn(&Bench<'_>) -> Result<()>;
        let is_chosen = |shape: &Shape| plan.shapes.contains(shape);
        let upload_shapes = Vec::from_iter(upload::SHAPES.into_iter().filter(is_chosen));
        let (measure, shapes): (Measure, &[Shape]) = match self {
            Self::Update => (update::all_moved, &plan.shapes),
            Self::Partial => (update::partial, &plan.shapes),
            Self::Cull => (cull::filtered, &plan.shapes),
            Self::Find => (find::by_name, &[Shape::Tree4]),
            Self::Hide => (hide::subtrees, &[Shape::Tree4]),
            Self::Views => (views::draw_lists, &plan.shapes),
            Self::Cliffs => (cliffs::small_uses, &[Shape::Tree4]),
            Self::Feed => (feed::uploads, &[Shape::Tree4]),
            Self::Pick => (pick::nearest, &plan.shapes),
            Self::Skins => (skins::all_moved, &[Shape::Rigs]),
            Self::Load => (load::files, &[Shape::Tree4]),
            Self::Upkeep => (upkeep::all_moved, &plan.shapes),
            Self::Upload => (upload::frames, &upload_shapes),
            Self::Clips => (clips::one_clip, &[Shape::Rigs]),
            Self::Editing => (editing::hitches, &[Shape::Flat]),
            Self::Writers => (writers::scattered_rigs, &[Shape::Rigs]),
        };
        shapes.iter().try_for_each(|&shape| {
            let bench = Bench {
                plan,
                shape,
                report,
            };
            measure(&bench).with_context(|| format!("after {self} in {shape}"))
        })
    }
}
