//! The copies of a model, and the clips that they play.

use anyhow::{Result, ensure};
use pleach::{AnimationClip, NodeId, Playback, Scene};
use pleach_city::grid;

use super::model::Model;

/// More would take several gigabytes.
const MOST_NODES: u64 = 10_000_000;
const FADE_SECONDS: f64 = 0.3;
/// The fractions of its multiples never repeat, and those of neighbours lie far apart.
const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;

/// How many copies of a file there are, and what they play.
#[derive(Clone, Copy, Debug, Default)]
pub struct Casting {
    /// Makes a crowd on a ground, with each copy at its own phase.
    pub copies: Option<u32>,
    /// The index of the animation that all play. Without one, the copies take the file's in turn.
    pub animation: Option<usize>,
}

#[derive(Debug, Default)]
pub(super) struct Cast {
    clips: Vec<AnimationClip>,
    actors: Vec<Actor>,
}

#[derive(Debug)]
struct Actor {
    /// It has the player.
    node: NodeId,
    clip: usize,
    /// The share of a clip at which it starts.
    phase: f64,
}

impl Cast {
    /// Makes the copies in the model's scene, and poses them.
    pub(super) fn new(model: &mut Model, casting: Casting) -> Result<Self> {
        let clips = model.imported.animations().to_vec();
        if let Some(index) = casting.animation {
            let count = clips.len();
            ensure!(
                index < count,
                "animations[{index}] does not exist: the file has {count}"
            );
        }
        let first = match casting.copies {
            Some(_) => gather(model)?,
            None => model.imported.roots()[0],
        };
        // Before the copies are made, so that each gets a player of its own.
        if !clips.is_empty() {
            model.scene.insert_player(first, model.imported.targets())?;
        }
        let nodes = match casting.copies {
            Some(copies) => multiply(model, first, copies)?,
            None => vec![first],
        };

        let actors = nodes.into_iter().enumerate().filter_map(|(copy, node)| {
            Some(Actor {
                node,
                clip: casting.animation.or(copy.checked_rem(clips.len()))?,
                phase: (copy as f64 * GOLDEN_RATIO).fract(),
            })
        });
        let cast = Self {
            actors: actors.collect(),
            clips,
        };
        cast.play(&mut model.scene, 0.0)?;
        model.scene.animate(0.0)?;
        Ok(cast)
    }

    pub(super) fn has_clips(&self) -> bool {
        !self.clips.is_empty()
    }

    pub(super) fn next_clip(&mut self, scene: &mut Scene) -> Result<()> {
        for actor in &mut self.actors {
            actor.clip = (actor.clip + 1) % self.clips.len();
        }
        self.play(scene, FADE_SECONDS)
    }

    fn play(&self, scene: &mut Scene, fade_seconds: f64) -> Result<()> {
        for actor in &self.actors {
            let clip = &self.clips[actor.clip];
            let playback = Playback::new(clip).starting_at(actor.phase * clip.duration());
            scene
                .player_mut(actor.node)?
                .cross_fade(playback, fade_seconds)?;
        }
        Ok(())
    }
}

/// Puts the whole import under one new node, since a clone takes just one tree.
fn gather(model: &mut Model) -> Result<NodeId> {
    let (scene, imported) = (&mut model.scene, &model.imported);
    let top = scene.spawn(None)?;
    // These hold joints, and are not to be drawn.
    for &root in imported.detached_roots() {
        scene.node_mut(root)?.set_visible(false);
    }
    for &root in imported.roots().iter().chain(imported.detached_roots()) {
        scene.set_parent(root, Some(top))?;
    }
    Ok(top)
}

/// Lays out `first` and its clones on a square grid.
fn multiply(model: &mut Model, first: NodeId, copies: u32) -> Result<Vec<NodeId>> {
    let (scene, size) = (&mut model.scene, model.bounds.size());
    let nodes = scene.len() as u64 * u64::from(copies);
    ensure!(
        nodes <= MOST_NODES,
        "--copies {copies} makes {nodes} nodes, and the viewer takes at most {MOST_NODES}"
    );
    let width = size.component_max();
    let spacing = if width > 0.0 { width * 1.1 } else { 1.0 };
    let across = f64::from(copies).sqrt().ceil() as usize;
    ensure!(
        (spacing * across as f32).is_finite(),
        "the copies would spread beyond the range of 32-bit floats"
    );

    let mut crowd = Vec::new();
    for place in grid(across, spacing).take(copies as usize) {
        let copy = if crowd.is_empty() {
            first
        } else {
            scene.clone_tree(first)?.resolve(first)
        };
        scene.node_mut(copy)?.set_position(place);
        crowd.push(copy);
    }
    Ok(crowd)
}
