//! Components, the calls of their hooks, and one propagation.

use pleach::NodeId;
use rustc_hash::FxHashMap;

use super::{Model, Verdict};

/// The two types of component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Inert,
    /// A behaviour that counts its ticks, and the source of the propagation.
    Ticking,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Part {
    pub(crate) kind: Kind,
    pub(crate) value: u8,
}

impl Part {
    pub(crate) fn follows_clones(self) -> bool {
        !self.value.is_multiple_of(4)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hook {
    Attach,
    Detach,
    Tick,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct HookCall {
    pub(crate) hook: Hook,
    pub(crate) node: NodeId,
    pub(crate) part: Part,
}

/// What the propagation derives. It has few values, so that a change often stops on its way down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Total(u8);

impl Total {
    pub(crate) fn compose(above: Option<&Self>, own: u8) -> Self {
        Self((above.map_or(0, |total| 1 + total.0 / 2) + own % 4) % 4)
    }
}

impl Model {
    fn call(&mut self, hook: Hook, node: NodeId, part: Part) {
        self.hook_calls.push(HookCall { hook, node, part });
    }

    pub(super) fn attach_all(&mut self, nodes: &[NodeId]) {
        for &node in nodes {
            for part in self.tree[node].parts.clone() {
                self.call(Hook::Attach, node, part);
            }
        }
    }

    /// Last first, among the nodes and on each.
    pub(super) fn detach_all(&mut self, nodes: &[NodeId]) {
        for &node in nodes.iter().rev() {
            for part in self.tree[node].parts.clone().into_iter().rev() {
                self.call(Hook::Detach, node, part);
            }
        }
    }

    pub(crate) fn remove_component(&mut self, node: NodeId, kind: Kind) -> Verdict<Option<u8>> {
        self.alive([node])?;
        let parts = &mut self.tree[node].parts;
        let Some(old) = parts.extract_if(.., |part| part.kind == kind).next() else {
            return Ok(None);
        };
        self.call(Hook::Detach, node, old);
        Ok(Some(old.value))
    }

    pub(crate) fn insert_component(&mut self, node: NodeId, part: Part) -> Verdict<Option<u8>> {
        let old = self.remove_component(node, part.kind)?;
        self.tree[node].parts.push(part);
        self.call(Hook::Attach, node, part);
        Ok(old)
    }

    pub(crate) fn tick(&mut self) {
        for node in self.tree.walk(&self.tree.roots) {
            let tree = &mut self.tree;
            if tree.lineage(node).all(|id| tree[id].state.enabled)
                && let Some(part) = tree[node].part_mut(Kind::Ticking)
            {
                part.value = part.value.wrapping_add(1);
                let part = *part;
                self.call(Hook::Tick, node, part);
            }
        }
    }

    /// Derives every total afresh, and returns the nodes whose total differs from before.
    pub(crate) fn propagate(&mut self) -> Vec<NodeId> {
        let Some(old) = self.totals.take() else {
            return Vec::new();
        };
        let (mut order, mut new) = (self.tree.detached_first(), FxHashMap::default());
        for &id in &order {
            let node = &self.tree[id];
            if let Some(part) = node.part(Kind::Ticking) {
                let above = node.place.parent().and_then(|parent| new.get(&parent));
                new.insert(id, Total::compose(above, part.value));
            }
        }
        order.retain(|id| old.get(id) != new.get(id));
        self.totals = Some(new);
        order
    }
}
