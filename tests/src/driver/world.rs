//! Operations that ask for a pose in the world.
//!
//! Many locals give such a pose, so the model takes the scene's, and then measures it.

use pleach::{Affine, Error, NodeId, Scene};

use super::subject::Subject;
use crate::input::{Dice, Seed};
use crate::model::matrix::{
    Bits, Conditioning, TINY, axes, dot, is_moderate, length, widen, with_translation,
};
use crate::model::{Aim, Local, verdict};

/// A point of the f64 world that a node is to be put at, give or take `error`.
#[derive(Clone, Copy, Debug)]
struct Spot {
    point: [f64; 3],
    error: f64,
}

impl Subject {
    /// Makes a call that solves out `parent` to give a node the pose `wanted`, and that `faults`
    /// may forbid. If it succeeds, returns how far the result can be trusted.
    fn solve_out(
        &mut self,
        parent: Option<NodeId>,
        wanted: Affine,
        mut faults: Vec<Error>,
        call: impl FnOnce(&mut Scene) -> Result<(), Error>,
    ) -> Option<Conditioning> {
        let conditioning = match Conditioning::of(self.model.tree.world_of(parent)) {
            // The local that gives such a pose may overflow.
            Conditioning::Sound(_) if !is_moderate(wanted) => Conditioning::Doubtful,
            conditioning => conditioning,
        };
        let singular = parent.map(Error::SingularParent);
        let mut optional = Vec::new();
        match conditioning {
            Conditioning::Singular => faults.extend(singular),
            Conditioning::Doubtful => optional.extend(singular),
            Conditioning::Sound(_) => {}
        }
        self.expect_or_refusal(call, verdict(faults), &optional)?;
        Some(conditioning)
    }

    /// Counts a write, and returns the locals before and after it.
    fn adopt_local(&mut self, id: NodeId) -> [Local; 2] {
        let (node, before) = (self.scene.node(id).unwrap(), self.model.tree[id].local);
        let after = Local {
            parts: node.transform(),
            explicit: node.has_explicit_matrix().then(|| node.local_matrix()),
            precise: node.has_precise_position().then(|| node.precise_position()),
            ..before
        };
        self.model.set_local(id, |_| after).unwrap();
        self.adopt_anchors();
        [before, after]
    }

    /// Where a write of `wanted` has to put a node in f64, if it is an anchor.
    fn spot_for(&self, id: NodeId, wanted: Affine) -> Option<Spot> {
        let offset = widen(wanted.translation());
        let point = [0, 1, 2].map(|i| self.model.origin[i] + offset[i]);
        let parent = self.model.tree.world_of(self.model.tree[id].place.parent());
        let is_far = (wanted.translation() - parent.translation())
            .abs()
            .component_max()
            >= 1024.0;
        let is_anchor = self.model.is_anchor(id) || (self.model.is_large && is_far);
        is_anchor.then_some(Spot { point, error: 0.0 })
    }

    fn check_spot(&mut self, id: NodeId, spot: Spot, conditioning: Conditioning) {
        let (wide, local) = (self.model.tree.wide(id), self.model.tree[id].local);
        // A position that is NaN does not count as one in f64.
        if let (Conditioning::Sound(factor), true) = (conditioning, local.matrix().all_finite()) {
            let slack =
                spot.error + factor * (wide.error() + 32.0 * f64::EPSILON * length(spot.point));
            assert!(
                local.precise.is_some() && wide.is_at(spot.point, slack),
                "{local:?} gives {wide:?}, not {spot:?}"
            );
            self.reach.render.precise_poses += 1;
        }
    }

    /// Each column may be off by rounding, magnified by the parent's condition number. A `spot`
    /// stands for the last.
    fn check_pose(
        &mut self,
        id: NodeId,
        wanted: Affine,
        spot: Option<Spot>,
        conditioning: Conditioning,
    ) {
        if let Some(spot) = spot {
            self.check_spot(id, spot, conditioning);
        }
        let tree = &self.model.tree;
        let (local, parent) = (tree[id].local, tree.world_of(tree[id].place.parent()));
        let pivot = local.pivot.as_array().iter().map(|x| x.abs()).sum::<f32>();
        let (Conditioning::Sound(factor), ..1e9) = (conditioning, pivot) else {
            return;
        };
        let actual = tree.world(id);
        let largest = |matrix: Affine, col: usize| {
            let column = matrix.to_rows().map(|row| row[col].abs());
            column.into_iter().fold(0.0, f32::max)
        };
        let stretch = |matrix| (0..3).map(|col| largest(matrix, col)).sum::<f32>();
        let shift = largest(parent, 3) + pivot * (stretch(parent) + stretch(wanted));
        for col in 0..if spot.is_some() { 3 } else { 4 } {
            let size = largest(wanted, col) + if col == 3 { shift } else { 0.0 };
            let tolerance = 64.0 * f32::EPSILON * factor as f32 * size + 1e-30;
            let mut rows = wanted.to_rows().into_iter().zip(actual.to_rows());
            assert!(
                rows.all(|(wanted, actual)| (wanted[col] - actual[col]).abs() <= tolerance),
                "{local:?} under {parent:?} gives {actual:?}, not {wanted:?}"
            );
        }
        self.reach.pivoted_poses += usize::from(local.has_pivot());
    }

    pub(super) fn keep_world(&mut self, id: NodeId, parent: Option<NodeId>, seed: Seed) {
        self.prepare(id, seed);
        let tree = &self.model.tree;
        let call = |scene: &mut Scene| scene.set_parent_keep_world(id, parent);
        if self.model.alive(parent.into_iter().chain([id])).is_err()
            || tree[id].place == parent.into()
        {
            let expected = self.model.set_place(id, parent.into());
            return self.expect_same(call, expected);
        }
        let (wanted, faults) = (tree.world(id), self.model.may_move(id, parent).err());
        let wide = self.model.is_large.then(|| tree.wide(id));
        let spot = wide.map(|wide| Spot {
            point: wide.position,
            error: wide.error(),
        });
        if let Some(conditioning) = self.solve_out(parent, wanted, faults.unwrap_or_default(), call)
        {
            self.model.set_place(id, parent.into()).unwrap();
            self.adopt_local(id);
            self.check_pose(id, wanted, spot, conditioning);
        }
    }

    /// At times gives a node a pivot or a matrix, since few have one. Returns the dice for the
    /// rest of the operation, unless the node is dead and the scene has refused it.
    fn prepare(&mut self, id: NodeId, seed: Seed) -> Option<Dice> {
        let expected = self.model.alive([id]);
        self.expect(|scene| scene.node_mut(id).map(drop), expected)?;
        let mut dice = self.dice(seed);
        if dice.one_in(3) {
            self.set_pivot(id, dice.pivot());
        }
        if dice.one_in(4) {
            self.set_local_matrix(id, dice.matrix());
        }
        self.adopt_anchors();
        Some(dice)
    }

    pub(super) fn set_world_matrix(&mut self, id: NodeId, seed: Seed) {
        let Some(mut dice) = self.prepare(id, seed) else {
            return;
        };
        let (wanted, parent) = (dice.matrix(), self.model.tree[id].place.parent());
        let spot = self.spot_for(id, wanted);
        let call = |scene: &mut Scene| scene.node_mut(id)?.set_world_matrix(wanted).map(drop);
        if let Some(conditioning) = self.solve_out(parent, wanted, Vec::new(), call) {
            self.adopt_local(id);
            self.check_pose(id, wanted, spot, conditioning);
        }
    }

    pub(super) fn set_world_position(&mut self, id: NodeId, seed: Seed) {
        let Some(mut dice) = self.prepare(id, seed) else {
            return;
        };
        let (position, tree) = (dice.position(), &self.model.tree);
        let wanted = with_translation(tree.world(id), position.into());
        let (spot, parent) = (self.spot_for(id, wanted), tree[id].place.parent());
        let call = |scene: &mut Scene| scene.node_mut(id)?.set_world_position(position).map(drop);
        if let Some(conditioning) = self.solve_out(parent, wanted, Vec::new(), call) {
            self.adopt_position(id);
            self.check_pose(id, wanted, spot, conditioning);
        }
    }

    pub(super) fn set_precise_world_position(&mut self, id: NodeId, seed: Seed) {
        let Some(mut dice) = self.prepare(id, seed) else {
            return;
        };
        let (point, parent) = (
            dice.near(self.model.origin),
            self.model.tree[id].place.parent(),
        );
        let call = |scene: &mut Scene| {
            scene
                .node_mut(id)?
                .set_precise_world_position(point)
                .map(drop)
        };
        if let Some(conditioning) = self.solve_out(parent, Affine::IDENTITY, Vec::new(), call) {
            self.adopt_position(id);
            self.check_spot(id, Spot { point, error: 0.0 }, conditioning);
        }
    }

    /// Counts a write that changes only the position, and the last column of the matrix.
    fn adopt_position(&mut self, id: NodeId) {
        let rest = |local: Local| {
            let linear = local.explicit.map(|matrix| matrix.bits()[..12].to_vec());
            (local.parts.bits()[3..].to_vec(), linear)
        };
        let [before, after] = self.adopt_local(id);
        assert_eq!(rest(before), rest(after), "{before:?} became {after:?}");
    }

    pub(super) fn look_at(&mut self, id: NodeId, seed: Seed) {
        const UP: [f32; 3] = [0.0, 1.0, 0.0];
        let Some(mut dice) = self.prepare(id, seed) else {
            return;
        };
        let tree = &self.model.tree;
        let (parent, origin) = (tree[id].place.parent(), tree.world(id).translation());
        let target = dice.target(origin);
        let ups = match dice.below(3) {
            0 => vec![UP],
            1 => vec![dice.up()],
            _ => vec![dice.up(), [0.0, 0.0, -1.0], UP, [1.0, 0.0, 0.0]],
        };
        // An anchor is where f64 puts it, so its parent is taken to be just there.
        let is_anchor = self.model.is_anchor(id);
        let framed = |local: Local| if is_anchor { local.centred() } else { local };
        let (local, mut above) = (framed(tree[id].local), tree.world_of(parent));
        let conditioning = Conditioning::of(above);
        if is_anchor {
            let swing = above.transform_vector(local.matrix().translation());
            above = with_translation(above, origin - swing);
        }
        let aim = Aim {
            parent: above,
            local,
            origin,
            target,
            ups,
        };
        let call = |scene: &mut Scene| {
            let mut node = scene.node_mut(id)?;
            match aim.ups[..] {
                [UP] => node.look_at(target).map(drop),
                [up] => node.look_at_with_up(target, up).map(drop),
                _ => node.look_at_with_fallback(target, aim.ups[0]).map(drop),
            }
        };

        let is_sound = matches!(conditioning, Conditioning::Sound(_));
        let clear = aim.if_clear().filter(|_| is_sound);
        let mut allowed = clear.as_ref().map_or(aim.errors(), |_| Vec::new());
        if !is_sound {
            allowed.extend(parent.map(Error::SingularParent));
        }
        let must_fail = aim.is_hopeless() || matches!(conditioning, Conditioning::Singular);
        let expected = if must_fail {
            Err(allowed.clone())
        } else {
            Ok(())
        };
        if self.expect_or_refusal(call, expected, &allowed).is_none() {
            return;
        }
        let [before, after] = self.adopt_local(id);
        assert!(is_only_turned(before, after), "{aim:?} gave {after:?}");
        // The position that stands for a matrix about a pivot is only an f32.
        let is_moved = before.has_pivot() && before.explicit.is_some() && after.explicit.is_none();
        assert!(
            is_moved || before.precise == after.precise,
            "{aim:?} gave {after:?}"
        );
        if let Some(clear) = clear.filter(|_| !(is_anchor && is_moved)) {
            assert!(
                clear.is_met_by(framed(after).matrix()),
                "{aim:?} gave {after:?}"
            );
            self.reach.render.precise_poses += usize::from(is_anchor);
            self.reach.aims += 1;
        }
    }
}

/// Whether the position and the scale are as they were, and a matrix stayed unless it was sheared.
fn is_only_turned(before: Local, after: Local) -> bool {
    let shear = |matrix| {
        let axes = axes(matrix);
        let pairs = [0, 1, 2].map(|i| (axes[i], axes[(i + 1) % 3]));
        let cosines = pairs.map(|(a, b)| {
            // Below `TINY`, an f32 is rounded as coarsely as `TINY` is.
            let (short, long) = (length(a).min(length(b)), length(a).max(length(b)));
            dot(a, b).abs() / (short.max(TINY) * long)
        });
        cosines.iter().sum::<f64>()
    };
    let same_position = before.parts.position.bits() == after.parts.position.bits();
    let same_place = match (before.explicit, after.explicit) {
        (None, None) => same_position,
        (None, Some(_)) => false,
        (Some(old), None) => {
            let scale = before.parts.scale.abs().component_min();
            same_position && !(shear(old) == 0.0 && is_moderate(old) && scale > 1e-9)
        }
        (Some(old), Some(new)) => {
            let is_sheared = shear(old) > 1e-4;
            !is_sheared && old.translation().bits() == new.translation().bits()
        }
    };
    same_place && before.parts.scale.bits() == after.parts.scale.bits()
}
