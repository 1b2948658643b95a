//! The steps to undo and to redo, and what a record of an edit has to do.

use std::any::TypeId;
use std::collections::VecDeque;

use hashbrown::HashSet;

use crate::Scene;
use crate::base::memory::heap_bytes;
use crate::types::Key;

const DEFAULT_LIMIT: usize = 256 << 20;

/// One part of the scene, as it is on the other side of a step.
pub(super) trait Record: Send + Sync {
    /// Exchanges that with what the scene has. It returns `None`, and changes nothing, if an edit outside the
    /// journal has made that impossible. The record is then dropped.
    fn swap(&mut self, scene: &mut Scene) -> Option<()>;

    /// The memory that it owns.
    fn heap_bytes(&self) -> usize {
        0
    }

    /// How many slots it keeps parked, for handles that may come back.
    fn parked_slots(&self) -> usize {
        0
    }

    /// Frees those slots. It drops a caller's values one by one, since their `Drop` may panic.
    fn release(self: Box<Self>, _: &mut Scene) {}
}

/// Something of a node or a geometry that a step needs to record only once. What names another node or geometry
/// is none of these: redone early, it might name one that is not there yet.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Aspect {
    /// All of the below, of a node that the step has spawned.
    WholeNode,
    Transform,
    /// By its name in the table of attributes.
    Attribute(&'static str),
    Name,
    Uuid,
    Tags,
    UserData,
    MorphWeights,
    /// Skins and players cope with dead handles.
    Skin,
    Player,
    Component(TypeId),
    GeometryShape,
    GeometrySurface,
    GeometryBatchKey,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Undo,
    Redo,
}

impl Direction {
    pub(super) fn opposite(self) -> Self {
        match self {
            Self::Undo => Self::Redo,
            Self::Redo => Self::Undo,
        }
    }
}

pub(super) struct Step {
    name: String,
    /// In the order of their edits.
    records: Vec<Box<dyn Record>>,
}

impl Step {
    pub(super) fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// Swaps every record. The scene must not be recording.
    pub(super) fn replay(&mut self, scene: &mut Scene, direction: Direction) {
        let turn = |records: &mut [_]| {
            if direction == Direction::Undo {
                records.reverse();
            }
        };
        turn(&mut self.records);
        let failed = Vec::from_iter(
            self.records
                .extract_if(.., |record| record.swap(scene).is_none()),
        );
        turn(&mut self.records);
        failed.into_iter().for_each(|record| record.release(scene));
    }

    pub(super) fn release(self, scene: &mut Scene) {
        self.records
            .into_iter()
            .for_each(|record| record.release(scene));
    }

    fn heap_bytes(&self) -> usize {
        let records = self
            .records
            .iter()
            .map(|record| size_of_val(&**record) + record.heap_bytes());
        self.name.capacity() + heap_bytes(&self.records) + records.sum::<usize>()
    }
}

struct OpenStep {
    step: Step,
    recorded: HashSet<(Key, Aspect)>,
}

struct ClosedStep {
    step: Step,
    bytes: usize,
}

/// A scene's steps.
pub(in crate::scene) struct Journal {
    open: Option<OpenStep>,
    /// By direction, with the next step first.
    closed: [VecDeque<ClosedStep>; 2],
    closed_bytes: usize,
    pub(super) limit: usize,
    /// How many calls of [`Scene::without_undo`] are in progress.
    pub(super) pauses: usize,
}

impl Default for Journal {
    fn default() -> Self {
        Self {
            open: None,
            closed: Default::default(),
            closed_bytes: 0,
            limit: DEFAULT_LIMIT,
            pauses: 0,
        }
    }
}

/// # The open step
impl Journal {
    pub(super) fn open(&mut self, name: String) {
        let (records, recorded) = Default::default();
        self.open = Some(OpenStep {
            step: Step { name, records },
            recorded,
        });
    }

    pub(super) fn open_name(&self) -> Option<&str> {
        Some(&self.open.as_ref()?.step.name)
    }

    pub(super) fn close(&mut self) -> Option<Step> {
        let mut step = self.open.take()?.step;
        step.records.shrink_to_fit();
        Some(step)
    }

    pub(super) fn record(&mut self, record: impl Record + 'static) {
        if let Some(open) = &mut self.open {
            open.step.records.push(Box::new(record));
        }
    }

    /// Whether it has yet to record an aspect of a node or a geometry.
    pub(super) fn lacks(&self, key: Key, aspect: Aspect) -> bool {
        let is_of_geometry = matches!(
            aspect,
            Aspect::GeometryShape | Aspect::GeometrySurface | Aspect::GeometryBatchKey
        );
        self.open.as_ref().is_some_and(|OpenStep { recorded, .. }| {
            !recorded.contains(&(key, aspect))
                && (is_of_geometry || !recorded.contains(&(key, Aspect::WholeNode)))
        })
    }

    pub(super) fn record_once(&mut self, key: Key, aspect: Aspect, record: impl Record + 'static) {
        if let Some(open) = &mut self.open {
            open.recorded.insert((key, aspect));
        }
        self.record(record);
    }

    /// How many records it has.
    pub(in crate::scene) fn checkpoint(&self) -> usize {
        self.open.as_ref().map_or(0, |open| open.step.records.len())
    }

    /// Drops the records since a checkpoint, which must all be of moves that have been taken back.
    pub(in crate::scene) fn roll_back(&mut self, checkpoint: usize) {
        if let Some(open) = &mut self.open {
            open.step.records.truncate(checkpoint);
        }
    }
}

/// # The closed steps
impl Journal {
    pub(super) fn names(
        &self,
        direction: Direction,
    ) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.closed[direction as usize]
            .iter()
            .map(|closed| &*closed.step.name)
    }

    pub(super) fn push(&mut self, direction: Direction, step: Step) {
        let bytes = size_of::<ClosedStep>() + step.heap_bytes();
        self.closed_bytes += bytes;
        self.closed[direction as usize].push_front(ClosedStep { step, bytes });
    }

    pub(super) fn pop(&mut self, direction: Direction) -> Option<Step> {
        let ClosedStep { step, bytes } = self.closed[direction as usize].pop_front()?;
        self.closed_bytes -= bytes;
        Some(step)
    }

    /// Takes out a step that the limit has no room for.
    pub(super) fn pop_excess(&mut self) -> Option<Step> {
        let is_over = self.closed_bytes > self.limit;
        let steps = self
            .closed
            .iter_mut()
            .find(|steps| is_over && steps.len() > 1)?;
        let ClosedStep { step, bytes } = steps.pop_back()?;
        self.closed_bytes -= bytes;
        Some(step)
    }

    pub(super) fn closed_bytes(&self) -> usize {
        self.closed_bytes
    }

    pub(in crate::scene) fn heap_bytes(&self) -> usize {
        let open = self
            .open
            .as_ref()
            .map(|open| open.step.heap_bytes() + open.recorded.allocation_size());
        self.closed_bytes + open.unwrap_or(0)
    }

    pub(in crate::scene) fn parked_slots(&self) -> usize {
        let closed = self.closed.iter().flatten().map(|closed| &closed.step);
        let steps = closed.chain(self.open.iter().map(|open| &open.step));
        steps
            .flat_map(|step| &step.records)
            .map(|record| record.parked_slots())
            .sum()
    }
}
