//! What a renderer has to send to the GPU to bring its buffers up to date.

use std::fmt;

use super::patch::{MissedByCopy, Outdated, Palettes, PreviousPalettes, Records};
use crate::storage::{ChangedRows, PageRows};
use crate::tables::{PaletteId, SideTable};
use crate::{Affine, Changed, Feed, FeedCursor, Frame, GpuRecord, NodeId, Patch, PreviousMatrix};

/// # The GPU feed
impl<'a> Frame<'a> {
    /// What has changed in the whole scene since the last read with a cursor, however many updates ago,
    /// ready to be written into a renderer's buffers.
    ///
    /// It takes time by the nodes that have come or gone, the skins that have moved, and at most one
    /// step for each other changed node. With several cursors, the first to read after a change also
    /// notes each changed node for the others.
    ///
    /// As for [`feed`](Self::feed), a cursor's first read of a scene adds every node. The read counts
    /// whether or not anything is written, so write every buffer from each upload.
    ///
    /// ```
    /// use pleach::{Affine, FeedCursor, Scene};
    ///
    /// let mut scene = Scene::new();
    /// let (rock, ship) = (scene.spawn(None)?, scene.spawn(None)?);
    /// let mut cursor = FeedCursor::new();
    /// let mut worlds = vec![Affine::IDENTITY; scene.gpu_slot_count() as usize];
    /// scene.update().upload(&mut cursor).records().write(&mut worlds)?;
    ///
    /// scene.node_mut(ship)?.set_position([5.0, 0.0, 0.0]);
    /// let upload = scene.update().upload(&mut cursor);
    /// let matrices = upload.records::<Affine>();
    /// assert_eq!(matrices.len(), 1);
    /// matrices.write(&mut worlds)?;
    /// assert_eq!(worlds[ship.gpu_slot() as usize].translation().x, 5.0);
    /// # Ok::<(), pleach::Error>(())
    /// ```
    pub fn upload<'c>(&self, cursor: &'c mut FeedCursor) -> Upload<'a, 'c> {
        self.read(cursor);
        cursor.palettes.clear();
        let (storage, skins) = (self.storage(), &self.scene().tables.skins);
        if !skins.is_empty() {
            for changed in &cursor.reader.pages {
                let rows = changed.with(Changed::PALETTE);
                if !rows.is_empty() {
                    let part = PageRows {
                        page: changed.page,
                        rows,
                    };
                    skins.for_each_palette(storage, part, |id| cursor.sorter.insert(id.index()));
                }
            }
            cursor
                .sorter
                .drain_into(&mut cursor.palettes, |index| PaletteId(index as u32));
        }
        Upload {
            frame: *self,
            cursor,
        }
    }
}

/// What has happened to a scene between two reads with a [`FeedCursor`], from [`Frame::upload`].
///
/// It gives a [`Patch`] for each buffer that a renderer keeps. It borrows the scene, so no record is made
/// and no list is built until it is asked for.
#[must_use = "the cursor has moved on, so these changes are not reported again"]
pub struct Upload<'a, 'c> {
    frame: Frame<'a>,
    cursor: &'c mut FeedCursor,
}

impl<'c> Upload<'_, 'c> {
    /// The changes to a buffer with one record for each [slot](NodeId::gpu_slot): the records of the
    /// added nodes and of those in which something that `R` [depends on](GpuRecord::DEPENDS_ON) has
    /// changed, and zeros for the slots that nodes have left.
    pub fn records<R: GpuRecord>(&self) -> Patch<'_, R> {
        Patch::new::<Records<Outdated>>(self.frame.scene(), self.cursor)
    }

    /// A far smaller patch for the buffer of [previous matrices](PreviousMatrix), for a renderer that
    /// first copies its whole buffer of world matrices over that one. Make the copy before this upload's
    /// world matrices are written. The patch has little more than the nodes that are added or
    /// [teleported](crate::NodeMut::teleport), and zeros for the slots that nodes have left.
    ///
    /// It is `None` unless the cursor's last read saw the world matrices that the last
    /// [`end_frame`](crate::Scene::end_frame) kept. Then make no copy, and apply
    /// [`records`](Self::records). Both ways give the same buffer, so each frame may take either. From
    /// its second frame on, a renderer that updates, uploads and ends the frame, in that order, gets
    /// `None` only in the frame of a restore, or while motion is off or has just been switched on.
    ///
    /// It takes time at most linear in the changed nodes, and far less for neighbours that move together.
    ///
    /// ```
    /// use pleach::{Affine, FeedCursor, PreviousMatrix, Scene};
    ///
    /// let (mut scene, mut cursor) = (Scene::new(), FeedCursor::new());
    /// scene.track_motion(true);
    /// let ball = scene.spawn(None)?;
    /// let (mut worlds, mut previous) = ([Affine::IDENTITY], [PreviousMatrix(Affine::IDENTITY)]);
    /// for x in [1.0, 2.0, 3.0] {
    ///     scene.node_mut(ball)?.set_position([x, 0.0, 0.0]);
    ///     let upload = scene.update().upload(&mut cursor);
    ///     let rest = upload.previous_after_copy();
    ///     if rest.is_some() {
    ///         previous = worlds.map(PreviousMatrix);
    ///     }
    ///     rest.unwrap_or_else(|| upload.records()).write(&mut previous)?;
    ///     upload.records().write(&mut worlds)?;
    ///     scene.end_frame();
    /// }
    /// assert_eq!((previous[0].0.translation().x, worlds[0].translation().x), (2.0, 3.0));
    /// # Ok::<(), pleach::Error>(())
    /// ```
    pub fn previous_after_copy(&self) -> Option<Patch<'_, PreviousMatrix>> {
        let patch = || Patch::new::<Records<MissedByCopy>>(self.frame.scene(), self.cursor);
        self.cursor.reader.is_in_step.then(patch)
    }

    /// The changes to the buffer that holds every [palette](Frame::palette), each where the
    /// [`GpuSkin`](crate::GpuSkin) of its nodes says. What lies between palettes is left as it is.
    pub fn palettes(&self) -> Patch<'_, Affine> {
        Patch::new::<Palettes>(self.frame.scene(), self.cursor)
    }

    /// The same for a second such buffer, of the [previous palettes](Frame::previous_palette).
    pub fn previous_palettes(&self) -> Patch<'_, Affine> {
        Patch::new::<PreviousPalettes>(self.frame.scene(), self.cursor)
    }

    /// As [`Feed::added`].
    pub fn added(&self) -> &[NodeId] {
        &self.cursor.reader.added
    }

    /// As [`Feed::removed`].
    pub fn removed(&self) -> &[NodeId] {
        &self.cursor.reader.removed
    }

    /// Each node that may have changed, with what about it may have, in no particular order. It includes
    /// the added nodes, about which everything has.
    pub fn changes(&self) -> impl Iterator<Item = (NodeId, Changed)> + Clone {
        let storage = self.frame.storage();
        let of_page = move |changed: &ChangedRows| {
            let (changed, ids) = (*changed, storage.page(changed.page).ids);
            let rows = changed.with(Changed::ALL).into_iter();
            rows.map(move |row| (ids[row], changed.of_row(row)))
        };
        self.cursor.reader.pages.iter().flat_map(of_page)
    }

    /// The [slots](crate::GeometryId::gpu_slot) in which a geometry may have been added or removed, or
    /// got other bounds, in ascending order.
    /// [`find_geometry_by_gpu_slot`](crate::Scene::find_geometry_by_gpu_slot) tells what each holds now.
    pub fn geometry_slots(&self) -> &[u32] {
        &self.cursor.reader.geometries
    }

    /// The lists that [`Frame::feed`] would have given. It takes time by their length.
    pub fn into_feed(self) -> Feed<'c> {
        self.cursor.list(self.frame.storage())
    }
}

impl fmt::Debug for Upload<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Upload")
            .field("added", &self.added())
            .field("removed", &self.removed())
            .finish_non_exhaustive()
    }
}
