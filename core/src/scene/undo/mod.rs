//! Undo and redo, by a journal of what each edit has replaced.
//!
//! While a step is open, every edit first adds a [record](journal::Record) of what it is about to change. A record
//! *swaps* its contents with the scene's. So the same records undo a step from last to first, and then redo it
//! from first to last.
//!
//! | File | Records |
//! |---|---|
//! | `values` | What one node has: its transform, its attributes and its data. |
//! | `components` | The values of components, and their comings and goings. |
//! | `nodes` | Places in the hierarchy, spawns and despawns. |
//! | `geometries` | All edits of geometries. |
//!
//! A swap goes through the ordinary edits, so the feed and the other consumers of changes need not know of undo.

mod journal;
mod values;
mod components;
mod nodes;
mod geometries;

pub(crate) use self::journal::Aspect;
pub(super) use self::journal::Journal;
use self::journal::{Direction, Step};
use crate::changes::Watchers;
use crate::{Error, Scene};

/// # Undo
///
/// The edits between [`begin_undo_step`](Self::begin_undo_step) and [`end_undo_step`](Self::end_undo_step) can be
/// undone and redone together, in time and memory that follow what they changed. Handles, stable ids and the order of
/// siblings come back as they were. A scene that begins no step pays nothing.
///
/// ```
/// use pleach::Scene;
///
/// let mut scene = Scene::new();
/// let lamp = scene.spawn(None)?;
///
/// scene.begin_undo_step("Drag")?;
/// for x in [1.0, 2.0, 3.0] {
///     scene.node_mut(lamp)?.set_position([x, 0.0, 0.0]); // one for each frame of the drag
/// }
/// scene.end_undo_step()?;
///
/// scene.begin_undo_step("Delete")?;
/// scene.despawn(lamp)?;
/// scene.end_undo_step()?;
/// assert!(scene.undo_steps().eq(["Delete", "Drag"]));
///
/// scene.undo()?;
/// assert_eq!(scene.node(lamp)?.position().x, 3.0);
/// scene.undo()?;
/// assert_eq!(scene.node(lamp)?.position().x, 0.0);
/// # Ok::<(), pleach::Error>(())
/// ```
///
/// An edit outside a step is not recorded, and stays: undo puts back only what its step changed. What such an edit has
/// made impossible is left out, such as a write to a node that it despawned, or a move that would now make a
/// cycle. A node whose parent it despawned comes back as a root.
///
/// Settings of the whole scene are never recorded, such as its origin and its layers' names. Nor are occlusion and
/// changes of listeners, though a node comes back with the listeners that it had. A [restore](Self::restore) forgets
/// every step, and so does a scene that is [grafted](Self::graft) into another.
impl Scene {
    /// Opens a step, whose name is for the caller's menus. It may stay open for many frames, as for a drag. However
    /// often a value is written, the step keeps it once.
    ///
    /// # Errors
    /// [`Error::UndoStepOpen`].
    pub fn begin_undo_step(&mut self, name: impl Into<String>) -> Result<(), Error> {
        self.check_no_open_step()?;
        self.journal.open(name.into());
        self.update_recording();
        Ok(())
    }

    /// Closes the open step. Unless it has no edit, it becomes the next to undo, and the steps to redo are forgotten.
    ///
    /// # Errors
    /// [`Error::NoUndoStep`].
    pub fn end_undo_step(&mut self) -> Result<(), Error> {
        let step = self.close_step()?;
        if !step.is_empty() {
            self.forget_steps(Direction::Redo);
            self.journal.push(Direction::Undo, step);
            self.trim_journal();
        }
        self.finish_edit();
        Ok(())
    }

    /// Undoes the open step, and forgets it. The steps to undo and to redo stay as they were.
    ///
    /// # Errors
    /// [`Error::NoUndoStep`].
    pub fn abandon_undo_step(&mut self) -> Result<(), Error> {
        let mut step = self.close_step()?;
        step.replay(self, Direction::Undo);
        step.release(self);
        self.finish_edit();
        Ok(())
    }

    /// The name of the open step.
    pub fn current_undo_step(&self) -> Option<&str> {
        self.journal.open_name()
    }

    /// Undoes the latest step, and returns whether there was one.
    ///
    /// The hooks of the components that this attaches or detaches run with [`Cause::Restore`](crate::Cause::Restore).
    ///
    /// # Errors
    /// [`Error::UndoStepOpen`].
    pub fn undo(&mut self) -> Result<bool, Error> {
        self.replay_next(Direction::Undo)
    }

    /// Redoes the step that was [undone](Self::undo) last, and returns whether there was one.
    ///
    /// # Errors
    /// [`Error::UndoStepOpen`].
    pub fn redo(&mut self) -> Result<bool, Error> {
        self.replay_next(Direction::Redo)
    }

    /// The names of the steps that can be undone, from the next one on.
    pub fn undo_steps(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.journal.names(Direction::Undo)
    }

    /// The names of the steps that can be redone, from the next one on.
    pub fn redo_steps(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.journal.names(Direction::Redo)
    }

    /// Makes edits that the open step does not record, such as those of a camera or a gizmo during a drag.
    ///
    /// Undo still puts back every value that a step did record, and a node's transform is one value.
    pub fn without_undo<R>(&mut self, edit: impl FnOnce(&mut Self) -> R) -> R {
        struct ResumeOnDrop<'a>(&'a mut Scene);

        impl Drop for ResumeOnDrop<'_> {
            fn drop(&mut self) {
                // `edit` may have put another scene in its place.
                self.0.journal.pauses = self.0.journal.pauses.saturating_sub(1);
                self.0.update_recording();
            }
        }

        self.journal.pauses += 1;
        self.update_recording();
        edit(ResumeOnDrop(self).0)
    }

    /// Forgets every step, and leaves the scene as it is. An open step is closed.
    pub fn clear_undo_steps(&mut self) {
        self.forget_journal();
        self.finish_edit();
    }

    /// About how many bytes the closed steps hold. As in [`memory_usage`](Self::memory_usage), which includes this,
    /// what components, metadata and extras own is not counted.
    pub fn undo_memory_usage(&self) -> usize {
        self.journal.closed_bytes()
    }

    /// The [limit](Self::set_undo_memory_limit) on that.
    pub fn undo_memory_limit(&self) -> usize {
        self.journal.limit
    }

    /// Sets how many bytes the closed steps may hold. At first it is 256 MiB. Beyond it the oldest steps are
    /// forgotten, and then the last to redo. The next step to undo and the next to redo stay, however large.
    pub fn set_undo_memory_limit(&mut self, bytes: usize) {
        self.journal.limit = bytes;
        self.trim_journal();
        self.finish_edit();
    }
}

impl Scene {
    /// Whether an edit has to be recorded.
    #[inline(always)]
    pub(crate) fn is_recording(&self) -> bool {
        self.changes.is_watched_by(Watchers::UNDO)
    }

    fn update_recording(&mut self) {
        let is_recording = self.journal.open_name().is_some() && self.journal.pauses == 0;
        self.changes.record_undo(is_recording);
    }

    fn check_no_open_step(&self) -> Result<(), Error> {
        match self.journal.open_name() {
            Some(_) => Err(Error::UndoStepOpen),
            None => Ok(()),
        }
    }

    fn close_step(&mut self) -> Result<Step, Error> {
        let step = self.journal.close().ok_or(Error::NoUndoStep)?;
        self.update_recording();
        Ok(step)
    }

    fn replay_next(&mut self, direction: Direction) -> Result<bool, Error> {
        self.check_no_open_step()?;
        let Some(mut step) = self.journal.pop(direction) else {
            return Ok(false);
        };
        step.replay(self, direction);
        self.journal.push(direction.opposite(), step);
        self.trim_journal();
        self.finish_edit();
        Ok(true)
    }

    fn trim_journal(&mut self) {
        while let Some(step) = self.journal.pop_excess() {
            step.release(self);
        }
    }

    fn forget_steps(&mut self, direction: Direction) {
        while let Some(step) = self.journal.pop(direction) {
            step.release(self);
        }
    }

    /// The caller then calls [`Scene::finish_edit`].
    pub(super) fn forget_journal(&mut self) {
        if let Ok(step) = self.close_step() {
            step.release(self);
        }
        self.forget_steps(Direction::Redo);
        self.forget_steps(Direction::Undo);
    }
}
