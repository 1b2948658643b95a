//! Large edits, of a tenth of the scene each, and streaming. Only pleach runs these.

mod host;
mod stream;

use std::fmt;
use std::time::Duration;

use anyhow::{Result, ensure};
use pleach::{Backend, NodeId};

pub(crate) use host::Extreme;
use host::Host;
pub(crate) use stream::stream;

use crate::meter::timed;
use crate::subject::VALID;
use crate::{Contender, Node, Pleach, Shape};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(crate) enum Edit {
    /// Spawns under one parent.
    Append,
    /// Spawns under two parents by turns.
    AppendAlternating,
    /// Spawns a 4-ary tree level by level.
    BuildByLevels,
    /// The same with `spawn_forest`.
    BuildByLevelsBatch,
    MoveSubtree,
    CloneSubtree,
    GraftSubtree,
    DeleteSubtree,
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&crate::value_name(self))
    }
}

/// What edits are made from, at one size.
pub(crate) struct Materials {
    host: Vec<Node>,
    /// A tenth of the host's size, and of its shape.
    subtree: Vec<Node>,
    /// As large as `subtree`: a 4-ary tree, level by level.
    levels: Vec<Node>,
    backend: Backend,
}

/// Nodes that an edit should add to the scene, and how many of them are under its target.
struct Gain {
    scene: usize,
    target: usize,
}

impl Materials {
    pub(crate) fn new(extreme: Extreme, nodes: usize, backend: Backend) -> Self {
        let mut levels = Shape::Rigs.grow(std::iter::repeat_n(1, nodes / 10));
        for (index, node) in levels.iter_mut().enumerate() {
            node.parent = index.checked_sub(1).map(|earlier| earlier / 4);
        }
        Self {
            host: extreme.generate(nodes),
            subtree: extreme.generate(nodes / 10),
            levels,
            backend,
        }
    }

    /// Times `edit` and the update after it, in a new scene, which is then checked on request.
    pub(crate) fn time(&self, edit: Edit, check: bool) -> Result<Duration> {
        // Leaves the allocator with used memory to hand out. Without it the small edit would find
        // some and the large one would not, and its page faults would pass for growth.
        let ballast = Host::new(&self.host[..4 * self.subtree.len()], self.backend);
        let mut host = Host::new(&self.host, self.backend);
        drop(ballast);
        // Both are far from either end of the storage, and in a chain both are deep.
        let [other, target] = [1, 2].map(|third| host.nodes[third * host.nodes.len() / 3]);
        let under_target = |host: &Host| {
            host.pleach
                .scene
                .node(target)
                .expect(VALID)
                .descendants()
                .count()
        };
        let before = if check { under_target(&host) } else { 0 };

        let time = self.play(edit, &mut host.pleach, other, target);
        if check {
            let gain = edit.gain(self.subtree.len());
            let (found, right) = (under_target(&host), before + gain.target);
            ensure!(
                found == right,
                "the target has {found} descendants, not {right}"
            );
            host.check(gain.scene)?;
        }
        Ok(time)
    }

    fn play(&self, edit: Edit, pleach: &mut Pleach, other: NodeId, target: NodeId) -> Duration {
        let mut handles = Vec::with_capacity(self.levels.len());
        let mut plant = |pleach: &mut Pleach, under| {
            pleach.spawn_each(under, &self.subtree, &mut handles);
            pleach.update();
            handles[0]
        };
        let append = |pleach: &mut Pleach, parents: [NodeId; 2]| {
            for (node, parent) in self.levels.iter().zip(parents.into_iter().cycle()) {
                pleach.spawn(Some(parent), node.transform);
            }
        };
        match edit {
            Edit::Append => with_update(pleach, |pleach| append(pleach, [target, target])),
            Edit::AppendAlternating => {
                with_update(pleach, |pleach| append(pleach, [other, target]))
            }
            Edit::BuildByLevels => with_update(pleach, |pleach| {
                pleach.spawn_each(Some(target), &self.levels, &mut handles)
            }),
            Edit::BuildByLevelsBatch => with_update(pleach, |pleach| {
                pleach.spawn_forest(Some(target), &self.levels);
            }),
            Edit::MoveSubtree => {
                let root = plant(pleach, Some(other));
                with_update(pleach, |pleach| {
                    pleach.scene.set_parent(root, Some(target)).expect(VALID)
                })
            }
            Edit::CloneSubtree => {
                let root = plant(pleach, Some(target));
                with_update(pleach, |pleach| {
                    pleach.scene.clone_tree(root).expect(VALID);
                })
            }
            Edit::GraftSubtree => {
                let mut donor = Pleach::new(self.backend);
                plant(&mut donor, None);
                with_update(pleach, |pleach| {
                    pleach
                        .scene
                        .graft(Some(target), &mut donor.scene)
                        .expect(VALID);
                })
            }
            Edit::DeleteSubtree => {
                let root = plant(pleach, Some(target));
                with_update(pleach, |pleach| {
                    pleach.scene.despawn_tree(root).expect(VALID)
                })
            }
        }
    }
}

impl Edit {
    fn gain(self, size: usize) -> Gain {
        match self {
            Self::AppendAlternating => Gain {
                scene: size,
                target: size / 2,
            },
            Self::CloneSubtree => Gain {
                scene: 2 * size,
                target: size,
            },
            Self::DeleteSubtree => Gain {
                scene: 0,
                target: 0,
            },
            _ => Gain {
                scene: size,
                target: size,
            },
        }
    }
}

fn with_update(pleach: &mut Pleach, mut edit: impl FnMut(&mut Pleach)) -> Duration {
    timed(&mut || {
        edit(pleach);
        pleach.update();
    })
}
