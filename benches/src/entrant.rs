//! Plays steps on a contender.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::check::Reference;
use crate::meter::{Meter, heap_bytes};
use crate::{Contender, Node, Step, Workload};

/// Bounds the memory of a long run of builds.
const MOST_RETIRED: usize = 12;

/// A contender with its handles, ready for an [`Arena`](crate::Arena).
pub struct Entrant(pub(crate) Box<dyn Player>);

impl fmt::Debug for Entrant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.name())
    }
}

/// Enters a contender.
pub fn enter(contender: impl Contender + 'static) -> Entrant {
    Entrant(Box::new(Driver {
        contender,
        handles: Vec::new(),
        visible: Vec::new(),
        retired: Vec::new(),
    }))
}

/// Hides a contender's type, and that of its handles.
pub(crate) trait Player {
    fn name(&self) -> &'static str;

    fn settings(&self, workload: Workload) -> usize;

    /// `turn` goes round the contender's settings.
    fn configure(&mut self, workload: Workload, turn: usize);

    /// Runs the part of `step` that counts under `meter`. `nodes` are what a build is made from.
    fn play(&mut self, step: &Step, nodes: &[Node], meter: Meter) -> Duration;

    /// Frees the scenes that builds have replaced.
    fn drop_retired(&mut self);

    fn check(&mut self, reference: &Reference) -> Result<()>;

    /// Drops the scene, and returns the heap bytes that it held.
    fn release(&mut self) -> usize;
}

struct Driver<C: Contender> {
    contender: C,
    /// By index in the model. They are looked up before the meter starts.
    handles: Vec<C::Handle>,
    visible: Vec<C::Handle>,
    /// Scenes that builds have replaced. Dropped at once, their small blocks would stay with the
    /// allocator and their large ones would not, sparing one kind of contender its page faults.
    retired: Vec<C>,
}

impl<C: Contender> Player for Driver<C> {
    fn name(&self) -> &'static str {
        C::NAME
    }

    fn settings(&self, workload: Workload) -> usize {
        C::settings(workload)
    }

    fn configure(&mut self, workload: Workload, turn: usize) {
        self.contender
            .configure(workload, turn % C::settings(workload));
    }

    fn play(&mut self, step: &Step, nodes: &[Node], meter: Meter) -> Duration {
        let Self {
            contender,
            handles,
            visible,
            retired,
        } = self;
        match step {
            Step::UpdateAll(height) => {
                contender.lift_all(*height);
                meter(&mut || contender.update())
            }
            Step::EditAll(height) => {
                let time = meter(&mut || contender.lift_all(*height));
                contender.update();
                time
            }
            Step::Move(moves) => {
                let moves = map(moves, |edit| (handles[edit.node], edit.position));
                meter(&mut || {
                    contender.set_positions(&moves);
                    contender.update();
                })
            }
            Step::Idle => meter(&mut || contender.update()),
            Step::Cull(camera) => meter(&mut || contender.cull(camera, visible)),
            Step::Reparent(edits) => {
                let edits = map(edits, |edit| {
                    (handles[edit.leaf], Some(handles[edit.parent]))
                });
                meter(&mut || {
                    contender.reparent_leaves(&edits);
                    contender.update();
                })
            }
            Step::Respawn(spawns) => {
                let leaves = map(spawns, |spawn| handles[spawn.replaces]);
                let parents = map(spawns, |spawn| Some(handles[spawn.parent]));
                let transforms = map(spawns, |spawn| spawn.transform);
                let mut spawned = Vec::with_capacity(spawns.len());
                let time = meter(&mut || {
                    contender.despawn_leaves(&leaves);
                    contender.spawn_leaves(&parents, &transforms, &mut spawned);
                    contender.update();
                });
                for (spawn, handle) in spawns.iter().zip(spawned) {
                    handles[spawn.replaces] = handle;
                }
                time
            }
            Step::Build => {
                if retired.len() == MOST_RETIRED {
                    retired.clear();
                }
                let emptied = contender.emptied();
                retired.push(std::mem::replace(contender, emptied));
                handles.clear();
                handles.reserve(nodes.len());
                meter(&mut || {
                    contender.build(nodes, handles);
                    contender.update();
                })
            }
        }
    }

    fn drop_retired(&mut self) {
        self.retired.clear();
    }

    fn check(&mut self, reference: &Reference) -> Result<()> {
        let culls = [Workload::Cull, Workload::CullUnordered].into_iter();
        for (cull, setting) in culls.flat_map(|cull| (0..C::settings(cull)).map(move |n| (cull, n)))
        {
            self.contender.configure(cull, setting);
            let checked = reference.check(&mut self.contender, &self.handles);
            checked.with_context(|| format!("{} disagrees with the f64 walk", C::NAME))?;
        }
        Ok(())
    }

    fn release(&mut self) -> usize {
        let before = heap_bytes();
        self.contender = self.contender.emptied();
        before.saturating_sub(heap_bytes())
    }
}

fn map<T, U>(items: &[T], convert: impl FnMut(&T) -> U) -> Vec<U> {
    items.iter().map(convert).collect()
}
