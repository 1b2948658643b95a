//! Players, and the step that writes their poses.

use std::sync::Arc;

use pleach::{AnimatedProperty, Authority, Error, NodeId};
use rustc_hash::FxHashSet;

use super::clip::{Playing, Rest};
use super::matrix::Bits;
use super::{Model, Node, Tree, Verdict, verdict};

#[derive(Clone, Debug)]
pub(crate) struct Player {
    /// A dead one stays until a step has reported it.
    pub(crate) targets: Vec<NodeId>,
    rest: Arc<[Rest]>,
    /// At most one on each layer, from the lowest up.
    pub(crate) playing: Vec<Playing>,
    /// What has been stopped since the last step, which puts its targets back at rest.
    stopped: Vec<Playing>,
    pub(crate) is_paused: bool,
    /// Whether it has anything new to show.
    is_awake: bool,
}

impl Player {
    pub(crate) fn play(&mut self, new: Playing) -> Verdict {
        let last_target = new.tracks.iter().map(|track| track.target).max();
        let (needed, targets) = (last_target.map_or(0, |last| last + 1), self.targets.len());
        verdict((needed > targets).then_some(Error::TooFewTargets {
            needed,
            given: targets,
        }))?;
        self.stopped
            .extend(self.playing.extract_if(.., |old| old.layer == new.layer));
        self.playing.push(new);
        self.playing.sort_by_key(|playing| playing.layer);
        Ok(())
    }

    pub(crate) fn stop(&mut self) {
        self.stopped.append(&mut self.playing);
    }

    /// Moves the clocks on, and lists what to write. Of two writes of one thing, the later counts.
    fn step(&mut self, seconds: f64) -> Vec<Write> {
        let mut writes = Vec::new();
        for playing in std::mem::take(&mut self.stopped) {
            writes.extend(playing.played_tracks().map(|track| Write {
                node: self.targets[track.target],
                property: track.property,
                numbers: track.at_rest(&self.rest[track.target]),
            }));
        }
        for playing in &mut self.playing {
            playing.advance(if self.is_paused { 0.0 } else { seconds });
            writes.extend(playing.played_tracks().map(|track| Write {
                node: self.targets[track.target],
                property: track.property,
                numbers: track.at(playing.time()),
            }));
        }
        self.is_awake = !self.is_paused && self.playing.iter().any(Playing::is_running);
        writes
    }
}

/// A value for one property of a node.
struct Write {
    node: NodeId,
    property: AnimatedProperty,
    numbers: Vec<f32>,
}

impl Write {
    fn apply_to(&self, node: &mut Node) {
        let (parts, numbers) = (&mut node.local.parts, &self.numbers[..]);
        match (self.property, numbers) {
            (AnimatedProperty::MorphWeights { first, .. }, _) => {
                let (weights, first) = (&mut node.morph_weights, usize::from(first));
                weights.resize(weights.len().max(first + numbers.len()), 0.0);
                weights[first..][..numbers.len()].copy_from_slice(numbers);
            }
            (AnimatedProperty::Visible, &[value]) => node.state.visible = value >= 0.5,
            _ if !admits_players(node.owner) => {}
            (AnimatedProperty::Position, &[x, y, z]) => parts.position = [x, y, z].into(),
            (AnimatedProperty::Rotation, &[x, y, z, w]) => parts.rotation = [x, y, z, w].into(),
            (AnimatedProperty::Scale, &[x, y, z]) => parts.scale = [x, y, z].into(),
            other => panic!("{other:?}"),
        }
    }
}

fn admits_players(owner: Authority) -> bool {
    [Authority::Manual, Authority::Animation, Authority::Blended].contains(&owner)
}

/// What one step of the players met.
#[derive(Default)]
pub(crate) struct StepReport {
    /// Nodes whose transforms changed.
    pub(crate) moved: usize,
    /// Nodes that a second player posed.
    pub(crate) contested: usize,
    /// Posed nodes whose transforms another system owns.
    pub(crate) foreign: usize,
    /// Players that had something to show, on a disabled or detached node.
    pub(crate) dormant: usize,
}

impl Tree {
    fn is_running(&self, id: NodeId) -> bool {
        self.is_attached(id) && self.lineage(id).all(|id| self[id].state.enabled)
    }
}

impl Model {
    pub(crate) fn insert_player(&mut self, id: NodeId, targets: &[NodeId]) -> Verdict {
        let named = || targets.iter().copied().filter(|&id| id != NodeId::DEAD);
        let mut seen = FxHashSet::default();
        let repeated = named().filter(|&id| !seen.insert(id));
        let dead = self.dead_nodes(named().chain([id]));
        verdict(dead.chain(repeated.map(Error::DuplicateTarget)))?;
        self.tree[id].player = Some(Player {
            targets: targets.into(),
            rest: targets.iter().map(|&id| Rest::of(&self.tree, id)).collect(),
            playing: Vec::new(),
            stopped: Vec::new(),
            is_paused: false,
            is_awake: true,
        });
        Ok(())
    }

    /// Wakes the player, whatever is then done with it.
    pub(crate) fn player_mut(&mut self, id: NodeId) -> Verdict<&mut Player> {
        self.alive([id])?;
        let player = self.tree[id].player.as_mut();
        let player = player.ok_or(vec![Error::NoPlayer(id)])?;
        player.is_awake = true;
        Ok(player)
    }

    pub(crate) fn remove_player(&mut self, id: NodeId) -> Verdict {
        self.player_mut(id)?;
        self.tree[id].player = None;
        Ok(())
    }

    pub(crate) fn animate(&mut self, seconds: f64) -> Verdict<StepReport> {
        verdict((!(seconds >= 0.0 && seconds.is_finite())).then_some(Error::InvalidTime))?;
        let mut report = StepReport::default();
        let (mut posed, mut moved) = (FxHashSet::default(), FxHashSet::default());
        for id in self.tree.order() {
            let Some(mut player) = self.tree[id].player.take_if(|player| player.is_awake) else {
                continue;
            };
            let mut writes = Vec::new();
            if self.tree.is_running(id) {
                self.drop_dead_targets(id, &mut player);
                writes = player.step(seconds);
            } else {
                report.dormant += 1;
            }
            let living = player
                .targets
                .iter()
                .copied()
                .filter(|&id| self.tree.contains(id));
            for target in Vec::from_iter(living) {
                let mut own = writes
                    .iter()
                    .filter(|write| write.node == target)
                    .peekable();
                if own.peek().is_none() {
                    continue;
                }
                let node = &mut self.tree[target];
                let before = node.local.parts.raw_bits();
                own.for_each(|write| write.apply_to(node));
                moved.extend((node.local.parts.raw_bits() != before).then_some(target));
                report.contested += usize::from(!posed.insert(target));
                report.foreign += usize::from(!admits_players(node.owner));
            }
            self.tree[id].player = Some(player);
        }
        // However many players change a node, they count as one write, which overrides no owner.
        for &id in &moved {
            let Node { local, owner, .. } = self.tree[id];
            self.land(id, local.with_parts(local.parts), owner);
        }
        report.moved = moved.len();
        Ok(report)
    }

    fn drop_dead_targets(&mut self, id: NodeId, player: &mut Player) {
        for target in &mut player.targets {
            let may_return = self
                .gone_for_good
                .as_ref()
                .is_some_and(|gone| !gone.contains(target));
            if *target != NodeId::DEAD && !self.tree.contains(*target) && !may_return {
                self.lost_targets.push(LostTarget {
                    node: id,
                    target: std::mem::replace(target, NodeId::DEAD),
                });
            }
        }
    }
}

/// The report that the player of `node` goes on without a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LostTarget {
    pub(crate) node: NodeId,
    pub(crate) target: NodeId,
}
