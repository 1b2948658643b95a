use std::fmt;

/// A system that writes transforms. Each node's transform is owned by one.
///
/// See [`NodeMut::write_as`](crate::NodeMut::write_as).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Authority {
    /// The application's own code, which makes every plain write.
    #[default]
    Manual,
    /// An animation player.
    Animation,
    /// A controller that moves a body which physics does not.
    Kinematic,
    /// A physics simulation.
    Physics,
    /// A mix of animation and physics.
    Blended,
    /// A constraint, such as one that makes a camera follow.
    Constraint,
    /// Another machine.
    Network,
}

impl Authority {
    pub(crate) const ALL: [Self; 7] = [
        Self::Manual,
        Self::Animation,
        Self::Kinematic,
        Self::Physics,
        Self::Blended,
        Self::Constraint,
        Self::Network,
    ];
    pub(crate) const NAMES: [&str; 7] = [
        "manual",
        "animation",
        "kinematic",
        "physics",
        "blended",
        "constraint",
        "network",
    ];
}

impl fmt::Display for Authority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize])
    }
}
