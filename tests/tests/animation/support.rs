//! Short ways to make clips, and a scene that plays them.

use pleach::{
    AnimatedProperty, AnimationClip, Channel, Interpolation, NodeId, NodeRef, PlayerMut, Scene,
};

pub(crate) fn weights(count: u16) -> AnimatedProperty {
    AnimatedProperty::MorphWeights { first: 0, count }
}

/// A channel that moves a target along X.
pub(crate) fn along_x(
    target: u32,
    interpolation: Interpolation,
    times: &[f32],
    xs: &[f32],
) -> Channel {
    let values = Vec::from_iter(xs.iter().flat_map(|&x| [x, 0.0, 0.0]));
    Channel::new(
        target,
        AnimatedProperty::Position,
        interpolation,
        times,
        values,
    )
    .unwrap()
}

pub(crate) fn turning(target: u32, times: &[f32], rotations: &[[f32; 4]]) -> Channel {
    let values = rotations.as_flattened();
    Channel::new(
        target,
        AnimatedProperty::Rotation,
        Interpolation::Linear,
        times,
        values,
    )
    .unwrap()
}

pub(crate) fn clip(channels: impl IntoIterator<Item = Channel>) -> AnimationClip {
    AnimationClip::new("", channels).unwrap()
}

/// A clip that holds a target at some X.
pub(crate) fn held_at(target: u32, x: f32) -> AnimationClip {
    clip([along_x(target, Interpolation::Step, &[0.0], &[x])])
}

/// A clip that takes a target from 0 to some X in one second.
pub(crate) fn moving_to(target: u32, x: f32) -> AnimationClip {
    clip([along_x(
        target,
        Interpolation::Linear,
        &[0.0, 1.0],
        &[0.0, x],
    )])
}

/// A root with a player, whose targets are its children.
pub(crate) struct Rig {
    pub(crate) scene: Scene,
    pub(crate) root: NodeId,
    pub(crate) joints: Vec<NodeId>,
}

impl Rig {
    /// With a joint at rest at each X.
    pub(crate) fn new(xs: &[f32]) -> Self {
        let mut scene = Scene::new();
        let root = scene.spawn(None).unwrap();
        let joints = Vec::from_iter(xs.iter().map(|&x| {
            let joint = scene.spawn(Some(root)).unwrap();
            scene.node_mut(joint).unwrap().set_position([x, 0.0, 0.0]);
            joint
        }));
        scene.insert_player(root, joints.iter().copied()).unwrap();
        Self {
            scene,
            root,
            joints,
        }
    }

    pub(crate) fn player(&mut self) -> PlayerMut<'_> {
        self.scene.player_mut(self.root).unwrap()
    }

    pub(crate) fn joint(&self, index: usize) -> NodeRef<'_> {
        self.scene.node(self.joints[index]).unwrap()
    }

    pub(crate) fn diagnostics(&mut self) -> Vec<pleach::Diagnostic> {
        let mut diagnostics = Vec::new();
        self.scene.drain_diagnostics(&mut diagnostics);
        diagnostics
    }

    /// Steps the scene, and returns the X of each joint.
    pub(crate) fn step(&mut self, seconds: f64) -> Vec<f32> {
        self.scene.animate(seconds).unwrap();
        pleach::internals::validate(&self.scene).unwrap();
        self.joints
            .iter()
            .flat_map(|&joint| self.scene.node(joint))
            .map(|joint| joint.position().x)
            .collect()
    }
}

#[track_caller]
pub(crate) fn assert_near(found: impl AsRef<[f32]>, right: impl AsRef<[f32]>) {
    let (found, right) = (found.as_ref(), right.as_ref());
    let is_near =
        found.len() == right.len() && found.iter().zip(right).all(|(a, b)| (a - b).abs() < 1e-5);
    assert!(is_near, "{found:?} should be {right:?}");
}
