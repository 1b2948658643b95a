//! Tells whether the world matrices that a reader saw are the ones that became the previous matrices.

/// A stretch of time in which no stored world matrix changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Epoch(u64);

/// The present epoch of a scene, and the one in which its last frame ended.
#[derive(Debug, Default)]
pub(super) struct Epochs {
    present: Epoch,
    /// `None` unless a frame has ended since motion was switched on.
    previous: Option<Epoch>,
}

impl Epochs {
    #[inline]
    pub(super) fn present(&self) -> Epoch {
        self.present
    }

    /// Whether each node that has a past has the world matrix of `epoch` as its previous matrix.
    #[inline]
    pub(super) fn is_previous(&self, epoch: Epoch) -> bool {
        self.previous == Some(epoch)
    }

    /// Notes that world matrices may have changed.
    #[inline]
    pub(super) fn advance(&mut self) {
        self.present.0 += 1;
    }

    #[inline]
    pub(super) fn end_frame(&mut self) {
        self.previous = Some(self.present);
    }

    pub(super) fn forget_previous(&mut self) {
        self.previous = None;
    }
}
