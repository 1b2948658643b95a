//! Operations on morph weights and players.

use std::sync::Arc;

use pleach::{
    AnimatedProperty, AnimationClip, Authority, Channel, Interpolation, NodeId, Playback, Repeat,
};

use super::subject::Subject;
use crate::input::{Dice, Seed};
use crate::model::{KEY_INTERVAL, Key, Place, Playing, Track};

/// Each has a length of exactly one, and no two are over a half turn apart, so a clip keeps their bits.
const ROTATIONS: [[f32; 4]; 4] = [
    [0.0, 0.0, 0.0, 1.0],
    [0.0, 1.0, 0.0, 0.0],
    [1.0, 0.0, 0.0, 0.0],
    [0.5; 4],
];

/// Sums and products of these are exact. Some fall on keys, and some between them.
const TIMES: [f64; 7] = [0.0, 0.125, 0.25, 0.5, 0.5, 1.0, 2.75];

impl Subject {
    /// Gives a few nodes morph weights, and a few a player with something to play. At times it steps them.
    pub(super) fn set_players(&mut self, seed: Seed) {
        let mut dice = self.dice(seed);
        for id in self.batch(4, seed, |id, _| id) {
            self.set_morph_weights(id, &mut dice);
        }
        let mut targets = Vec::new();
        for id in self.batch(dice.choose(&[1, 2, 4]), dice.seed(), |id, _| id) {
            // At times those of the player before, so that the two meet.
            if targets.is_empty() || dice.one_in(2) {
                targets = self.some_targets(id, &mut dice);
            }
            let expected = self.model.insert_player(id, &targets);
            let named = targets.iter().copied();
            self.expect(|scene| scene.insert_player(id, named).map(drop), expected);
            for _ in 0..=dice.below(2) {
                self.play(id, &mut dice);
            }
        }
        if dice.one_in(2) {
            self.check();
            self.animate(dice.seed());
        }
    }

    /// Steps the players a few times, and between the steps controls them or edits their nodes.
    pub(super) fn animate(&mut self, seed: Seed) {
        let mut dice = self.dice(seed);
        for _ in 0..=dice.below(4) {
            let has_player = |id: &&NodeId| self.model.tree[**id].player.is_some();
            let mut nodes = Vec::from_iter(self.order.iter().filter(has_player).copied());
            if nodes.is_empty() || dice.one_in(12) {
                nodes = self.batch(1, dice.seed(), |id, _| id);
            }
            match (dice.choose(&nodes), dice.below(4)) {
                (id, 0) => self.control_player(id, &mut dice),
                (id, 1) => self.disturb_player(id, &mut dice),
                (id, _) => self.disturb_target(id, &mut dice),
            }
            self.check();
            self.step_players(&mut dice);
            self.check();
        }
    }

    fn step_players(&mut self, dice: &mut Dice) {
        let seconds = match dice.one_in(24) {
            true => dice.choose(&[-1.0, f64::NAN, f64::INFINITY]),
            false => dice.choose(&TIMES),
        };
        let loaded = dice.one_in(4).then(|| self.reloaded());
        let expected = self.model.animate(seconds).map(|report| {
            let reach = &mut self.reach.animation;
            reach.moved += report.moved;
            reach.contested += report.contested;
            reach.foreign += report.foreign;
            reach.dormant += report.dormant;
        });
        let outcome = self.expect(|scene| scene.animate(seconds), expected);
        if let Some(mut loaded) = loaded {
            assert_eq!(loaded.animate(seconds).ok(), outcome);
            self.check_reloaded(&loaded);
            self.reach.animation.reloaded += 1;
        }
    }

    fn set_morph_weights(&mut self, id: NodeId, dice: &mut Dice) {
        let weights = Vec::from_iter((0..dice.below(4)).map(|_| dice.opacity()));
        let expected = (self.model).edit(id, |node| node.morph_weights.clone_from(&weights));
        self.write(id, expected, |node| _ = node.set_morph_weights(&weights));
    }

    /// Mostly the node's own subtree, which a clone takes along, and some nodes from anywhere.
    fn some_targets(&self, id: NodeId, dice: &mut Dice) -> Vec<NodeId> {
        let mut targets = Vec::new();
        if self.model.tree.contains(id) && !dice.one_in(4) {
            targets = self.model.tree.walk(&[id]);
            targets.truncate(dice.choose(&[3, 6, 12]));
        }
        for stranger in self.batch(dice.choose(&[0, 1, 3]), dice.seed(), |id, _| id) {
            if !targets.contains(&stranger) || dice.one_in(4) {
                targets.insert(dice.below(targets.len() + 1), stranger);
            }
        }
        targets.extend(dice.one_in(6).then_some(NodeId::DEAD));
        targets
    }

    fn targets_of(&self, id: NodeId) -> &[NodeId] {
        let node = self.model.tree.nodes.get(&id);
        let player = node.and_then(|node| node.player.as_ref());
        player.map_or(&[], |player| &player.targets)
    }

    fn play(&mut self, id: NodeId, dice: &mut Dice) {
        let count = self.targets_of(id).len() + usize::from(dice.one_in(12));
        let playing = some_playing(count, dice);
        let playback = playback_of(&playing);
        let expected = self.model.player_mut(id).map(|player| player.play(playing));
        // Handing the player out is an edit, even if it then refuses the clip.
        let outcome = self.expect(
            |scene| Ok(scene.player_mut(id)?.play(playback).map(drop)),
            expected.clone().map(drop),
        );
        if let (Some(outcome), Ok(expected)) = (outcome, expected) {
            self.expect(|_| outcome, expected);
        }
    }

    fn control_player(&mut self, id: NodeId, dice: &mut Dice) {
        match dice.below(8) {
            0 => {
                let expected = self.model.remove_player(id);
                self.expect(|scene| scene.remove_player(id), expected);
            }
            1 => {
                let expected = self.model.player_mut(id).map(|player| player.stop());
                self.expect(|scene| scene.player_mut(id)?.stop(0.0).map(drop), expected);
            }
            2..=4 => {
                let is_paused = !dice.one_in(3);
                let expected =
                    (self.model.player_mut(id)).map(|player| player.is_paused = is_paused);
                self.expect(
                    |scene| {
                        (scene.player_mut(id)).map(|mut player| _ = player.set_paused(is_paused))
                    },
                    expected,
                );
            }
            5 => self.seek(id, dice.choose(&TIMES) - 1.0),
            _ => self.play(id, dice),
        }
    }

    fn seek(&mut self, id: NodeId, time: f64) {
        let expected = self.model.player_mut(id).map(|player| {
            (player.playing.iter_mut()).for_each(|playing| playing.clock = time);
        });
        self.expect(
            |scene| {
                let mut player = scene.player_mut(id)?;
                (player.playbacks_mut()).try_for_each(|mut playback| playback.seek(time).map(drop))
            },
            expected,
        );
    }

    /// Clones a player's node or an ancestor, or does to it what may halt the player or let it go on.
    fn disturb_player(&mut self, id: NodeId, dice: &mut Dice) {
        let tree = &self.model.tree;
        if !tree.contains(id) {
            return;
        }
        let lineage = Vec::from_iter(tree.lineage(id));
        let halts = |id: &NodeId| !tree[*id].state.enabled || tree[*id].place == Place::Detached;
        let halting = lineage.iter().copied().find(halts);
        let node = halting.unwrap_or(dice.choose(&lineage));
        match dice.below(6) {
            0 | 1 => self.toggle(node, false),
            2 => self.take_away(node, dice),
            3 => {
                let expected = self.model.set_place(id, Place::Root);
                self.expect(|scene| scene.set_parent(id, None), expected);
            }
            _ => self.clone_tree(node),
        }
    }

    fn disturb_target(&mut self, id: NodeId, dice: &mut Dice) {
        use Authority::{Animation, Blended, Kinematic, Physics};

        let target = match self.targets_of(id) {
            [] => id,
            targets => dice.choose(targets),
        };
        match dice.below(8) {
            0 => self.set_transform(target, dice.transform()),
            1 => self.set_local_matrix(target, dice.matrix()),
            2 => self.set_morph_weights(target, dice),
            3..=5 => self.take_away(target, dice),
            _ => {
                let owner = dice.choose(&[Animation, Blended, Kinematic, Physics]);
                let expected = self.model.edit(target, |node| node.owner = owner);
                self.write(target, expected, |node| _ = node.set_authority(owner));
            }
        }
    }
}

fn some_playing(targets: usize, dice: &mut Dice) -> Playing {
    use Interpolation::{Cubic, Linear, Step};

    let key_count = dice.choose(&[1, 3, 3, 4]);
    let mut tracks = Vec::new();
    for target in 0..targets {
        let (first, count) = (dice.choose(&[0, 0, 2]), dice.choose(&[1, 3]));
        let odds = [
            (AnimatedProperty::Position, 2),
            (AnimatedProperty::Rotation, 3),
            (AnimatedProperty::Scale, 5),
            (AnimatedProperty::MorphWeights { first, count }, 4),
            (AnimatedProperty::Visible, 12),
        ];
        for (property, odds) in odds {
            if dice.one_in(odds) {
                let count = dice.choose(&[1, key_count, key_count]);
                let keys = (0..count).map(|_| some_key(property, dice)).collect();
                let interpolation = match property {
                    AnimatedProperty::Rotation => Step,
                    _ => dice.choose(&[Step, Linear, Linear, Cubic]),
                };
                tracks.push(Track {
                    target,
                    property,
                    interpolation,
                    keys,
                });
            }
        }
    }
    Playing {
        tracks: tracks.into(),
        clock: dice.choose(&TIMES),
        speed: dice.choose(&[1.0, 1.0, 1.0, 2.0, -1.0, 0.0]),
        repeat: dice.choose(&[Repeat::Once, Repeat::Loop, Repeat::PingPong]),
        layer: dice.choose(&[0, 0, 1]),
        mask: dice.at_times(4, |dice| (1..targets).map(|_| !dice.one_in(3)).collect()),
    }
}

fn some_key(property: AnimatedProperty, dice: &mut Dice) -> Key {
    Key {
        slope_before: some_value(property, dice),
        value: some_value(property, dice),
        slope_after: some_value(property, dice),
    }
}

/// A clip takes no hostile number.
fn some_value(property: AnimatedProperty, dice: &mut Dice) -> Vec<f32> {
    let choices: &[f32] = match property {
        AnimatedProperty::Rotation => return dice.choose(&ROTATIONS).into(),
        AnimatedProperty::Position => &[-5.0, -1.25, 0.0, 0.0, 0.75, 2.0, 4.125],
        AnimatedProperty::Scale => &[1.0, 1.0, 1.0, 0.5, 2.0, -1.0],
        _ => &[0.0, 0.25, 0.5, 1.0, 1.0],
    };
    Vec::from_iter((0..property.width()).map(|_| dice.choose(choices)))
}

fn playback_of(playing: &Playing) -> Playback {
    let channel = |track: &Track| {
        let times = (0..track.keys.len()).map(|key| key as f32 * KEY_INTERVAL as f32);
        let (target, times) = (track.target as u32, Arc::from_iter(times));
        let numbers = |key: &Key| match track.interpolation {
            Interpolation::Cubic => [&key.slope_before[..], &key.value, &key.slope_after].concat(),
            _ => key.value.clone(),
        };
        let values = Vec::from_iter(track.keys.iter().flat_map(numbers));
        Channel::new(target, track.property, track.interpolation, times, values).unwrap()
    };
    let clip = AnimationClip::new("", playing.tracks.iter().map(channel)).unwrap();
    let playback = Playback::new(&clip)
        .starting_at(playing.clock)
        .with_speed(playing.speed)
        .with_repeat(playing.repeat)
        .on_layer(playing.layer);
    match &playing.mask {
        Some(mask) => playback.with_mask(Arc::from_iter(mask.iter().copied().map(f32::from))),
        None => playback,
    }
}
