//! Two types of component that log their hooks, and the operations on them.

use std::sync::{Arc, Mutex};

use pleach::{Component, Context, NodeId, NodeMap, NodeRef, Scene, Tick};

use super::subject::Subject;
use crate::input::Dice;
use crate::model::{Hook, HookCall, Kind, Part, Total};

/// One for both scenes, as a graft takes components across.
pub(super) type HookLog = Arc<Mutex<Vec<HookCall>>>;

#[derive(Clone)]
pub(super) struct Probe<const TICKS: bool> {
    value: u8,
    /// Its own node, which shows that copies are remapped.
    home: NodeId,
    log: HookLog,
}

pub(super) type Inert = Probe<false>;
pub(super) type Ticking = Probe<true>;

impl<const TICKS: bool> Probe<TICKS> {
    const KIND: Kind = if TICKS { Kind::Ticking } else { Kind::Inert };

    fn part(&self) -> Part {
        Part {
            kind: Self::KIND,
            value: self.value,
        }
    }

    fn note(&self, hook: Hook, context: &Context) {
        let (node, part) = (context.node().id(), self.part());
        assert_eq!(node, self.home, "the handle in a component");
        self.log.lock().unwrap().push(HookCall { hook, node, part });
    }

    fn tick(&mut self, context: &mut Context, _seconds: f32) -> Result<(), pleach::Error> {
        self.value = self.value.wrapping_add(1);
        self.note(Hook::Tick, context);
        Ok(())
    }
}

impl<const TICKS: bool> Component for Probe<TICKS> {
    const TICK: Option<Tick<Self>> = if TICKS { Some(Self::tick) } else { None };

    fn on_attach(&mut self, context: &mut Context) {
        self.note(Hook::Attach, context);
    }

    fn on_detach(&mut self, context: &mut Context) {
        self.note(Hook::Detach, context);
    }

    fn follows_clones(&self) -> bool {
        self.part().follows_clones()
    }

    fn remap(&mut self, map: &NodeMap) {
        self.home = map.get(self.home).expect("a copy of the component's node");
    }
}

/// A node's components, in order.
pub(super) fn parts_of(node: NodeRef) -> impl Iterator<Item = Part> {
    node.components()
        .map(|any| match any.downcast_ref::<Inert>() {
            Some(inert) => inert.part(),
            None => any.downcast_ref::<Ticking>().unwrap().part(),
        })
}

impl Subject {
    /// Inserts, replaces, removes or changes one.
    pub(super) fn edit_component<const TICKS: bool>(&mut self, id: NodeId, dice: &mut Dice) {
        let new = Probe::<TICKS> {
            value: dice.below(256) as u8,
            home: id,
            log: self.hook_log.clone(),
        };
        let (part, value_of) = (new.part(), |old: Probe<TICKS>| old.value);
        match dice.below(6) {
            0 => {
                let expected = self.model.remove_component(id, part.kind);
                self.expect_same(
                    |scene| Ok(scene.remove_component(id)?.map(value_of)),
                    expected,
                );
            }
            1 => {
                let expected = self.model.edit(id, |node| {
                    Some(std::mem::replace(node.part_mut(part.kind)?, part).value)
                });
                let replace = |old: &mut Probe<TICKS>| std::mem::replace(old, new).value;
                let call = |scene: &mut Scene| Ok(scene.node_mut(id)?.component_mut().map(replace));
                self.expect_same(call, expected);
            }
            _ => {
                let expected = self.model.insert_component(id, part);
                let call = |scene: &mut Scene| Ok(scene.insert_component(id, new)?.map(value_of));
                self.expect_same(call, expected);
            }
        }
    }

    /// Adds the propagation afresh, or removes it.
    pub(super) fn set_propagation(&mut self, on: bool) {
        if on {
            let compose = |above: Option<&Total>, own: &Ticking| Total::compose(above, own.value);
            self.scene.add_propagation(compose);
        } else {
            let was_there = self.scene.remove_propagation::<Total>();
            assert_eq!(was_there, self.model.totals.is_some());
        }
        self.model.totals = on.then(Default::default);
    }

    pub(super) fn propagate(&mut self) {
        self.scene.propagate();
        let changed = self.model.propagate();
        assert_eq!(
            self.scene.derived_changes::<Total>(),
            changed,
            "changed totals"
        );
        self.reach.propagated += changed.len();
    }
}
