use crate::{Diagnostic, Scene};

/// # Versions and diagnostics
impl Scene {
    /// A number that rises with every change to the nodes or the geometry. An update is none. It may
    /// also rise without one, as when a hook runs or a component is lent to be changed.
    #[inline]
    pub fn version(&self) -> u64 {
        self.versions.scene()
    }

    /// Replaces `diagnostics` with those recorded since the last drain, oldest first.
    pub fn drain_diagnostics(&mut self, diagnostics: &mut Vec<Diagnostic>) {
        diagnostics.clear();
        if self.side.is_used() {
            self.side.diagnostics.drain(diagnostics);
        }
    }
}
