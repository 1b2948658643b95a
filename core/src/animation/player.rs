//! A player: the clips that play on some nodes.

use std::ops::Deref;
use std::sync::Arc;

use pleach_simd::Quad;
use ultraviolet::Vec3;

use super::blend::{Mix, stage_of};
use super::pose::{Part, Quads};
use super::root_motion::Travel;
use super::{AnimationClip, Playback, PlaybackMut, RootJoint, Scalar, ScalarValue, valid_duration};
use crate::base::memory::heap_bytes;
use crate::{Error, NodeId, Transform};

/// Plays [clips](AnimationClip) on some nodes, its *targets*. It comes from
/// [`Scene::insert_player`](crate::Scene::insert_player), and belongs to one node.
#[derive(Clone, Debug)]
pub struct Player {
    /// By layer, with a layer's additive clips last. Otherwise they are in the order in which they came.
    pub(crate) playbacks: Vec<Playback>,
    pub(crate) targets: Box<[NodeId]>,
    pub(crate) rest: Arc<RestPose>,
    /// It is boxed because few players have one, and every player that plays is read in each frame.
    pub(crate) root_joint: Option<Box<RootJoint>>,
    travel: Travel,
    pub(crate) is_paused: bool,
}

/// What a player's targets were like when it was added. Its clones share that.
#[derive(Debug)]
pub(crate) struct RestPose {
    /// By target.
    pub(super) transforms: Vec<Quads>,
    /// Those that a new node does not have, by target.
    pub(crate) scalars: Vec<ScalarValue>,
}

impl RestPose {
    pub(crate) fn with_room(targets: usize) -> Self {
        Self {
            transforms: Vec::with_capacity(targets),
            scalars: Vec::new(),
        }
    }

    /// Adds the next target.
    pub(crate) fn push(&mut self, transform: Transform, is_visible: bool, morph_weights: &[f32]) {
        let target = self.transforms.len() as u32;
        let padded = |vector: Vec3| Quad::new([vector.x, vector.y, vector.z, 0.0]);
        let rotation = Quad::new(transform.rotation.into());
        self.transforms.push([
            padded(transform.position),
            rotation,
            padded(transform.scale),
        ]);

        let weights = morph_weights.iter().enumerate();
        let weights = weights.map(|(index, &weight)| (Scalar::morph_weight(index), weight));
        let scalars = [(Scalar::VISIBILITY, f32::from(is_visible))]
            .into_iter()
            .chain(weights);
        let unusual =
            scalars.filter(|(scalar, value)| value.to_bits() != scalar.default_value().to_bits());
        self.scalars
            .extend(unusual.map(|(scalar, value)| ScalarValue {
                target,
                scalar,
                value,
            }));
    }

    pub(crate) fn transform(&self, target: usize) -> Transform {
        let part = |part: Part| self.transforms[target][part as usize].to_array();
        let vector = |[x, y, z, _]: [f32; 4]| [x, y, z];
        Transform::new(
            vector(part(Part::Position)),
            part(Part::Rotation),
            vector(part(Part::Scale)),
        )
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        size_of::<Self>() + heap_bytes(&self.transforms) + heap_bytes(&self.scalars)
    }
}

impl Player {
    /// The node for each target of its clips. It is [dead](NodeId::DEAD) for a target without one.
    pub fn targets(&self) -> &[NodeId] {
        &self.targets
    }

    /// What it plays, in the order of the layers. That includes the clips that are fading out, and those
    /// that have finished and hold their last pose.
    pub fn playbacks(&self) -> &[Playback] {
        &self.playbacks
    }

    /// The last playback of a clip that is not [stopping](Playback::is_stopping).
    pub fn playback(&self, clip: &AnimationClip) -> Option<&Playback> {
        Some(&self.playbacks[self.position_of(clip)?])
    }

    /// Whether it is [paused](PlayerMut::set_paused).
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// Its [root joint](PlayerMut::set_root_joint).
    pub fn root_joint(&self) -> Option<RootJoint> {
        self.root_joint.as_deref().copied()
    }

    /// How far its [root joint](PlayerMut::set_root_joint) would have travelled in the latest
    /// [`Scene::animate`](crate::Scene::animate), across any number of loops. Its scale is one.
    ///
    /// It is a motion of the joint's parent, in that parent's own space. The clips are blended as they are
    /// in the pose, and additive ones have no part in it. Nothing applies it but the caller:
    ///
    /// ```
    /// use pleach::{AnimatedProperty, AnimationClip, Channel, Interpolation, RootJoint, Scene};
    ///
    /// let path = [0.0, 0.0, 0.0, 0.0, 0.0, -2.0];
    /// let stride = Channel::new(0, AnimatedProperty::Position, Interpolation::Linear, [0.0, 1.0], path)?;
    /// let mut scene = Scene::new();
    /// let walker = scene.spawn(None)?;
    /// let hips = scene.spawn(Some(walker))?;
    /// let mut player = scene.insert_player(walker, [hips])?;
    /// player.set_root_joint(Some(RootJoint::new(0)))?.play(&AnimationClip::new("walk", [stride])?)?;
    ///
    /// scene.animate(2.5)?;
    /// let motion = scene.player(walker)?.root_motion();
    /// let facing = scene.node(walker)?.rotation();
    /// scene.node_mut(walker)?.translate(facing * motion.position).set_rotation(facing * motion.rotation);
    /// assert_eq!(scene.node(hips)?.world_position().z, -5.0);
    /// # Ok::<(), pleach::Error>(())
    /// ```
    pub fn root_motion(&self) -> Transform {
        self.travel.to_transform()
    }
}

impl Player {
    /// `rest` has each of the targets.
    pub(crate) fn new(targets: Box<[NodeId]>, rest: Arc<RestPose>) -> Self {
        Self {
            // Room for a cross-fade, so that the first one allocates nothing.
            playbacks: Vec::with_capacity(2),
            targets,
            rest,
            root_joint: None,
            travel: Travel::NONE,
            is_paused: false,
        }
    }

    fn position_of(&self, clip: &AnimationClip) -> Option<usize> {
        self.playbacks
            .iter()
            .rposition(|playback| playback.clip == *clip && !playback.is_stopping)
    }

    /// Adds a playback that has been checked.
    pub(crate) fn insert(&mut self, playback: Playback) -> &mut Playback {
        let index = self
            .playbacks
            .partition_point(|other| stage_of(other) <= stage_of(&playback));
        self.playbacks.insert(index, playback);
        &mut self.playbacks[index]
    }

    /// Whether [`Player::insert`] would put a playback after all others.
    #[cfg(feature = "gltf")]
    pub(crate) fn would_be_last(&self, playback: &Playback) -> bool {
        let last = self.playbacks.last();
        last.is_none_or(|last| stage_of(last) <= stage_of(playback))
    }

    /// Sets what [`Player::root_motion`] gives until the next step.
    #[cfg(feature = "gltf")]
    pub(crate) fn restore_root_motion(&mut self, offset: Vec3, turn: crate::Quat) {
        self.travel = Travel { offset, turn };
    }

    /// Moves its clocks and fades on, and works out the root motion.
    #[inline(always)]
    pub(crate) fn advance(&mut self, seconds: f64) {
        let seconds = if self.is_paused { 0.0 } else { seconds };
        if self.root_joint.is_some() {
            return self.advance_with_root_motion(seconds);
        }
        self.travel = Travel::NONE;
        for playback in &mut self.playbacks {
            playback.advance(seconds);
        }
    }

    #[inline(never)]
    fn advance_with_root_motion(&mut self, seconds: f64) {
        let Some(root) = &self.root_joint else { return };
        let (mut mix, rest) = (
            Mix::new(Travel::NONE),
            self.rest.transform(root.target as usize).position,
        );
        for layer in self.playbacks.chunk_by_mut(|a, b| a.layer == b.layer) {
            for playback in layer {
                let stride = playback.advance(seconds);
                if let Some(weight) = playback
                    .weight_for(root.target)
                    .filter(|_| root.is_moved_by(&playback.clip))
                {
                    mix.take(root.travel_of(playback, stride, rest), weight, false);
                }
            }
            mix.end_layer();
        }
        self.travel = mix.value;
    }

    /// Whether any of its clips animates a morph weight or visibility.
    #[inline(always)]
    pub(crate) fn has_scalars(&self) -> bool {
        self.playbacks
            .iter()
            .any(|playback| playback.clip.scalar_channels().len() > 0)
    }

    /// Drops the clips that have faded out. Call it once the pose without them has been written.
    pub(crate) fn drop_spent(&mut self) {
        self.playbacks.retain(|playback| !playback.is_spent());
    }

    /// Whether [`Player::drop_spent`] has anything to do.
    #[inline(always)]
    pub(crate) fn has_spent(&self) -> bool {
        self.playbacks.iter().any(Playback::is_spent)
    }

    /// Whether the next step would change nothing: neither the pose nor the root motion.
    #[inline(always)]
    pub(crate) fn is_still(&self) -> bool {
        (self.is_paused || !self.playbacks.iter().any(Playback::is_changing))
            && self.travel == Travel::NONE
    }

    /// Makes it report no root motion, for a step that it sits out.
    pub(crate) fn skip_step(&mut self) {
        self.travel = Travel::NONE;
    }

    /// Leaves out the rest pose and the clips, which may be shared.
    pub(crate) fn heap_bytes(&self) -> usize {
        let root_joint = self.root_joint.as_deref().map_or(0, size_of_val);
        heap_bytes(&self.playbacks) + size_of_val(&*self.targets) + root_joint
    }
}

/// Controls a [`Player`]. It comes from [`Scene::player_mut`](crate::Scene::player_mut), and the next
/// [`Scene::animate`](crate::Scene::animate) shows the change.
///
/// A call takes time linear in the player's playbacks, and in the mask of one that it adds.
#[derive(Debug)]
pub struct PlayerMut<'a>(pub(crate) &'a mut Player);

impl PlayerMut<'_> {
    /// Plays a clip or a [`Playback`] in place of all others on its layer.
    ///
    /// # Errors
    /// As for [`blend`](Self::blend).
    pub fn play(&mut self, playback: impl Into<Playback>) -> Result<PlaybackMut<'_>, Error> {
        self.cross_fade(playback, 0.0)
    }

    /// Fades a clip or a [`Playback`] in over some seconds, and all others on its layer out.
    ///
    /// Each call starts the clip afresh, even if it is playing. Code that runs in every frame should first ask
    /// [`playback`](Player::playback) whether it is.
    ///
    /// # Errors
    /// As for [`blend`](Self::blend).
    pub fn cross_fade(
        &mut self,
        playback: impl Into<Playback>,
        seconds: impl Into<f64>,
    ) -> Result<PlaybackMut<'_>, Error> {
        let (mut playback, seconds) = (
            self.check(playback.into())?,
            valid_duration(seconds.into())?,
        );
        self.stop_where(|other| other.layer == playback.layer, seconds);
        let weight = std::mem::take(&mut playback.weight);
        playback.start_fade(weight, seconds);
        Ok(PlaybackMut(self.0.insert(playback)))
    }

    /// Plays a clip or a [`Playback`] beside the others on its layer.
    ///
    /// # Errors
    /// [`Error::TooFewTargets`], [`Error::InvalidTime`] and [`Error::InvalidBlendWeight`].
    pub fn blend(&mut self, playback: impl Into<Playback>) -> Result<PlaybackMut<'_>, Error> {
        let playback = self.check(playback.into())?;
        Ok(PlaybackMut(self.0.insert(playback)))
    }

    /// Fades every clip out over some seconds, which may be zero. The targets go back to their rest pose.
    ///
    /// # Errors
    /// [`Error::InvalidTime`].
    pub fn stop(&mut self, seconds: impl Into<f64>) -> Result<&mut Self, Error> {
        self.stop_where(|_| true, valid_duration(seconds.into())?);
        Ok(self)
    }

    /// Changes what [`playback`](Player::playback) gives.
    pub fn playback_mut(&mut self, clip: &AnimationClip) -> Option<PlaybackMut<'_>> {
        let index = self.position_of(clip)?;
        Some(PlaybackMut(&mut self.0.playbacks[index]))
    }

    /// Changes any of its [playbacks](Player::playbacks).
    pub fn playbacks_mut(&mut self) -> impl ExactSizeIterator<Item = PlaybackMut<'_>> {
        self.0.playbacks.iter_mut().map(PlaybackMut)
    }

    /// Halts its clocks and fades, or lets them go on. A paused player still shows a seek or a new clip.
    pub fn set_paused(&mut self, paused: bool) -> &mut Self {
        self.0.is_paused = paused;
        self
    }

    /// Keeps a target in place, and reports its travel as [root motion](Player::root_motion).
    ///
    /// # Errors
    /// [`Error::TooFewTargets`] and [`Error::InvalidUp`].
    pub fn set_root_joint(&mut self, joint: Option<RootJoint>) -> Result<&mut Self, Error> {
        let joint = joint.map(|joint| joint.checked(self.targets.len()));
        self.0.root_joint = joint.transpose()?.map(Box::new);
        Ok(self)
    }

    /// The playback may be a clone of one that was on its way out.
    fn check(&self, playback: Playback) -> Result<Playback, Error> {
        let fresh = Playback {
            fade: None,
            is_stopping: false,
            ..playback
        };
        fresh.checked(self.targets.len())
    }

    fn stop_where(&mut self, is_stopped: impl Fn(&Playback) -> bool, seconds: f64) {
        const NEGLIGIBLE_WEIGHT: f32 = 1e-6;

        // Of several weightless playbacks of a clip, one is enough to put what it animates back at rest. Keeping
        // all would let a player grow without end while it is disabled, or starts a fade in every frame.
        let playbacks = &mut self.0.playbacks;
        for index in (0..playbacks.len()).rev() {
            if is_stopped(&playbacks[index]) {
                playbacks[index].start_stopping(seconds);
                let (stopped, later) = playbacks[index..].split_first_mut().expect("it is there");
                let repeats = |other: &&mut Playback| {
                    other.clip == stopped.clip && other.mask == stopped.mask
                };
                if stopped.weight < NEGLIGIBLE_WEIGHT
                    && let Some(heir) = later.iter_mut().find(repeats)
                {
                    heir.weight += stopped.weight;
                    _ = playbacks.remove(index);
                }
            }
        }
    }
}

impl Deref for PlayerMut<'_> {
    type Target = Player;

    fn deref(&self) -> &Player {
        self.0
    }
}
