//! Steps every player, and writes the poses.
//!
//! The plain algorithm is:
//!
//! ```text
//! for player in depth-first order:
//!     advance its clocks
//!     for target in its targets:  write the blend of its clips to the target's node
//! ```
//!
//! - **Only players that are awake are visited.** One that has nothing new to show, or whose node is disabled,
//!   moves to another list until something may have changed that.
//! - **Players run in parallel,** and claim the rows that they write. Two that meet are both posed again
//!   afterwards, in depth-first order, so no result depends on the threads.
//! - **A player remembers its targets' rows,** until their pages are rearranged.
//! - **A pose is made in the cache,** and then merged into the rows in one pass.
//! - **Morph weights and visibility** lie outside the rows. Tasks blend them, and one thread writes them.

use std::mem;
use std::ops::Range;

use pleach_simd::{Ahead, Kernels};

use super::Aspect;
use crate::animation::{Blender, Pose, ScalarBlender, ScalarValue, valid_duration};
use crate::base::lookahead;
use crate::base::memory::heap_bytes;
use crate::base::threads::{Partition, TaskState};
use crate::changes::{Changes, Watchers};
use crate::storage::{PageRows, SharedStorage};
use crate::tables::{Activity, BoundPlayer, Layouts, SideTable, TargetRow};
use crate::{Changed, Diagnostic, Error, NodeId, NodeMut, Scene};

/// How many of a player's pages are prefetched. More would flush the cache before they are used.
const PREFETCHED_PAGES: usize = 4;

/// # Animation
impl Scene {
    /// Moves every [player](Self::insert_player) on by some seconds, and writes its pose to its targets. Call it
    /// once a frame, before the [update](Self::update). With zero seconds it only shows what has been changed.
    ///
    /// A player writes just the positions, rotations, scales, morph weights and visibility that its clips
    /// animate. A transform counts as written only if its bits change, and then loses its explicit matrix. It
    /// is left alone unless its [owner](NodeMut::set_authority) is `Manual`, `Animation` or `Blended`. If
    /// several players write the same thing, the last in depth-first order wins, and they count as one write.
    ///
    /// It takes time linear in the targets and channels of the players that play, which run in parallel. A
    /// player costs nothing, and writes nothing, while its node is disabled or detached. The same holds while it is
    /// paused or its clips have finished, but for one step after each [`player_mut`](Self::player_mut).
    ///
    /// # Errors
    /// [`Error::InvalidTime`].
    pub fn animate(&mut self, seconds: impl Into<f64>) -> Result<(), Error> {
        let seconds = valid_duration(seconds.into())?;
        let players = &mut self.tables.players;
        if players.is_empty() {
            return Ok(());
        }
        if !self.changes.is_watched_by(Watchers::DORMANCY) {
            players.wake_dormant(|node| self.storage.is_running(node));
        }
        if players.count(Activity::Awake) > 0 {
            if self.is_recording() {
                self.keep_awake_players();
            }
            let mut animator = mem::take(&mut self.animator);
            self.step_players(&mut animator.tasks, seconds);
            self.finish_step(&mut animator);
            self.animator = animator;
        }
        let dormant = self.tables.players.count(Activity::Dormant);
        self.changes.dormancy_checked(dormant > 0);
        Ok(())
    }
}

/// The scratch space of [`Scene::animate`].
#[derive(Debug, Default)]
pub(super) struct Animator {
    tasks: Vec<TaskState<Task>>,
    /// The indexes of the awake players that share a row with another.
    contested: Vec<usize>,
    /// What all tasks have left to do.
    leftovers: Vec<Leftover>,
}

/// The memory of one task.
#[derive(Debug, Default)]
struct Task {
    blender: Blender,
    scalar_blender: ScalarBlender,
    sorted_rows: Vec<TargetRow>,
    scalars: Vec<ScalarValue>,
    leftovers: Vec<Leftover>,
    /// Whether a player has found one of its rows taken.
    was_refused: bool,
}

/// A player whose step one thread has to finish.
#[derive(Clone, Debug)]
struct Leftover {
    /// Its index among the awake players.
    player: usize,
    /// The task that has stepped it, and its part of that task's `scalars`.
    task: usize,
    scalars: Range<usize>,
    has_lost_target: bool,
    activity: Activity,
}

impl Animator {
    pub(super) fn heap_bytes(&self) -> usize {
        let of_task = |TaskState { scratch: task, .. }: &TaskState<Task>| {
            task.blender.heap_bytes()
                + task.scalar_blender.heap_bytes()
                + heap_bytes(&task.sorted_rows)
                + heap_bytes(&task.scalars)
                + heap_bytes(&task.leftovers)
        };
        heap_bytes(&self.tasks)
            + self.tasks.iter().map(of_task).sum::<usize>()
            + heap_bytes(&self.contested)
            + heap_bytes(&self.leftovers)
    }
}

/// What is the same for every player of one step.
#[derive(Clone, Copy)]
struct Step<'a> {
    storage: &'a SharedStorage<'a>,
    layouts: &'a Layouts,
    kernels: Kernels,
    seconds: f64,
}

/// What a player's step has come to before it is posed.
#[derive(Clone, Copy, Default)]
struct Advanced {
    is_running: bool,
    has_lost_target: bool,
}

impl Task {
    /// Steps some awake players, of which the first has this index.
    ///
    /// Each player's lists and rows lie in memory of their own, so nearly every first access misses the TLB,
    /// which stalls even a prefetch. Misses that come together share the wait, so it takes each stage for
    /// several players before the next.
    #[inline(always)]
    fn run(&mut self, step: Step<'_>, mut players: &mut [BoundPlayer], mut first: usize) {
        const COUNT: usize = lookahead::TRANSLATED_PLAYERS;
        let storage = step.storage;
        while !players.is_empty() {
            let (now, later) = players.split_at_mut(COUNT.min(players.len()));
            for bound in later.iter().take(COUNT) {
                bound.prefetch();
                storage.prefetch_slot(bound.node);
            }
            for bound in &*now {
                bound
                    .rows
                    .pages
                    .iter()
                    .take(PREFETCHED_PAGES)
                    .for_each(|&part| storage.prefetch_rows(part));
            }
            let mut advanced = [Advanced::default(); COUNT];
            for (advanced, bound) in advanced.iter_mut().zip(&mut *now) {
                *advanced = self.advance(step, bound);
            }
            for (index, bound) in now.iter().enumerate() {
                let coming = now.get(index + 1).or(later.first());
                self.pose(step, bound, first + index, advanced[index], coming);
            }
            (players, first) = (later, first + COUNT);
        }
    }

    #[inline(always)]
    fn advance(&mut self, step: Step<'_>, bound: &mut BoundPlayer) -> Advanced {
        let (storage, mut has_lost_target) = (step.storage, false);
        if !storage.is_running(bound.node) {
            bound.player.skip_step();
            return Advanced::default();
        }
        if !bound.rows.are_current(storage.headers, step.layouts) {
            bound.rows.find(
                &bound.player.targets,
                step.layouts,
                &mut self.sorted_rows,
                |node| {
                    let at = storage.locate(node).ok();
                    has_lost_target |= at.is_none() && node != NodeId::DEAD;
                    at
                },
            );
        }
        bound.player.advance(step.seconds);
        Advanced {
            is_running: true,
            has_lost_target,
        }
    }

    /// Poses the player with this index, and notes what it leaves to do. Meanwhile it prefetches the rows of
    /// the `coming` one.
    #[inline(always)]
    fn pose(
        &mut self,
        step: Step<'_>,
        bound: &BoundPlayer,
        index: usize,
        advanced: Advanced,
        coming: Option<&BoundPlayer>,
    ) {
        let (
            Advanced {
                is_running,
                has_lost_target,
            },
            start,
        ) = (advanced, self.scalars.len());
        let mut activity = Activity::Dormant;
        if is_running {
            let coming = coming.map_or(&[][..], |bound| &bound.rows.pages);
            self.was_refused |= !self.write_pose(step.storage, step.kernels, bound, coming);
            if bound.player.has_scalars() {
                self.scalar_blender.blend(&bound.player, &mut self.scalars);
            }
            activity = if bound.player.is_still() {
                Activity::Still
            } else {
                Activity::Awake
            };
        }
        let scalars = start..self.scalars.len();
        if activity != Activity::Awake
            || has_lost_target
            || !scalars.is_empty()
            || bound.player.has_spent()
        {
            self.leftovers.push(Leftover {
                player: index,
                task: 0,
                scalars,
                has_lost_target,
                activity,
            });
        }
    }

    /// Returns false if another player has had one of the rows. It prefetches the `coming` rows as it goes.
    #[inline(always)]
    fn write_pose(
        &mut self,
        storage: &SharedStorage<'_>,
        kernels: Kernels,
        bound: &BoundPlayer,
        coming: &[PageRows],
    ) -> bool {
        let pose = self.blender.pose(kernels, &bound.player);
        let mut coming = coming
            .iter()
            .take(PREFETCHED_PAGES)
            .map(|&part| storage.transforms_of(part));
        let (mut targets, mut is_whole) = (&bound.rows.targets[..], true);
        for &part in &bound.rows.pages {
            let own = targets.split_off(..part.rows.len()).unwrap_or_default();
            let mut ahead = coming.next().unwrap_or(Ahead::NONE);
            is_whole &= merge(kernels, storage, pose, (part, own), &mut ahead);
            ahead.finish();
        }
        coming.for_each(|mut ahead| ahead.finish());
        is_whole
    }
}

/// Writes a pose to the rows of one page, which have these targets. Within the rest of a step, this loop would keep
/// most of its values on the stack.
#[inline(never)]
fn merge(
    kernels: Kernels,
    storage: &SharedStorage<'_>,
    pose: &Pose,
    (part, targets): (PageRows, &[u32]),
    ahead: &mut Ahead,
) -> bool {
    kernels.with_instructions(
        #[inline(always)]
        move || {
            let pose = pose.as_ref();
            storage.pose_rows(
                part,
                targets,
                ahead,
                #[inline(always)]
                move |target, local| pose.write_to(target, local),
            )
        },
    )
}

impl Scene {
    /// Keeps the players that are about to step for undo, with the transforms of their targets.
    #[cold]
    fn keep_awake_players(&mut self) {
        for index in 0..self.tables.players.count(Activity::Awake) {
            let bound = &self.tables.players.awake().0[index];
            let (node, targets) = (bound.node, bound.player.targets.clone());
            self.keep_data(self.storage.location(node), Aspect::Player);
            for target in targets {
                self.storage
                    .locate(target)
                    .into_iter()
                    .for_each(|at| self.keep_transform(at));
            }
        }
    }

    /// Advances and poses the awake players, in parallel.
    fn step_players(&mut self, tasks: &mut Vec<TaskState<Task>>, seconds: f64) {
        let targets = self.tables.players.target_count(Activity::Awake);
        let (players, layouts) = self.tables.players.awake();
        let count = self.threads.task_count(targets).min(players.len());
        tasks.resize_with(count.max(tasks.len()), TaskState::default);
        for (index, task) in tasks[..count].iter_mut().enumerate() {
            task.start = index * players.len() / count;
        }
        let storage = &SharedStorage::new(&mut self.storage, &mut self.claims);
        let step = Step {
            storage,
            layouts,
            kernels: self.kernels,
            seconds,
        };
        let work = Partition {
            items: players,
            states: &mut tasks[..count],
        };
        self.threads.run(work, &|Partition { items, states }| {
            // The tasks' states lie side by side, so working in place would make cores fight over their lines.
            let mut task = mem::take(&mut states[0].scratch);
            self.kernels.with_instructions(
                #[inline(always)]
                || task.run(step, items, states[0].start),
            );
            states[0].scratch = task;
        });
    }

    /// Does what the tasks could not do in parallel.
    fn finish_step(&mut self, animator: &mut Animator) {
        let Animator {
            tasks,
            contested,
            leftovers,
        } = animator;
        let mut was_refused = false;
        for (index, TaskState { scratch: task, .. }) in tasks.iter_mut().enumerate() {
            was_refused |= mem::take(&mut task.was_refused);
            leftovers.extend(task.leftovers.drain(..).map(|leftover| Leftover {
                task: index,
                ..leftover
            }));
        }
        if was_refused {
            self.pose_contested(&mut tasks[0].scratch, contested);
        }
        self.claims.apply_to(&mut self.storage);
        self.changes.edited();
        self.changes
            .transforms_animated(&self.storage, self.claims.written_rows());
        self.claims.clear();

        let (storage, (players, _)) = (&self.storage, self.tables.players.awake());
        leftovers.sort_unstable_by_key(|leftover| {
            storage.rank(storage.location(players[leftover.player].node))
        });
        for leftover in &*leftovers {
            self.finish_player(
                leftover,
                &tasks[leftover.task].scratch.scalars[leftover.scalars.clone()],
            );
        }
        tasks
            .iter_mut()
            .for_each(|task| task.scratch.scalars.clear());

        // A player that leaves the list gives its index to the last, so the later ones leave first.
        leftovers.retain(|leftover| leftover.activity != Activity::Awake);
        leftovers.sort_unstable_by_key(|leftover| leftover.player);
        for Leftover {
            player, activity, ..
        } in leftovers.drain(..).rev()
        {
            let node = self.tables.players.awake().0[player].node;
            self.tables.players.put_to_sleep(node, activity);
        }
    }

    /// Poses the players that share rows again, in depth-first order. Of any two that do, one has been refused.
    #[cold]
    fn pose_contested(&mut self, task: &mut Task, contested: &mut Vec<usize>) {
        let Self {
            storage,
            claims,
            tables,
            kernels,
            ..
        } = self;
        let (players, _) = tables.players.awake();
        let is_contested = |bound: &BoundPlayer| {
            storage.is_running(bound.node)
                && bound
                    .rows
                    .pages
                    .iter()
                    .any(|&part| claims.has_refused(part))
        };
        contested.extend((0..players.len()).filter(|&index| is_contested(&players[index])));
        contested
            .sort_unstable_by_key(|&index| storage.rank(storage.location(players[index].node)));
        for bound in contested.drain(..).map(|index| &players[index]) {
            bound
                .rows
                .pages
                .iter()
                .for_each(|&part| claims.release(part));
            task.write_pose(&SharedStorage::new(storage, claims), *kernels, bound, &[]);
        }
    }

    fn finish_player(&mut self, leftover: &Leftover, scalars: &[ScalarValue]) {
        let bound = &mut self.tables.players.awake().0[leftover.player];
        if leftover.activity != Activity::Dormant {
            bound.player.drop_spent();
        }
        if leftover.has_lost_target {
            let node = self.storage.node(bound.node);
            for target in bound.player.targets.iter_mut().filter(|target| {
                self.storage.locate(**target).is_err() && !self.storage.is_parked(**target)
            }) {
                let target = mem::replace(target, NodeId::DEAD);
                if target != NodeId::DEAD {
                    self.changes
                        .diagnose(Diagnostic::TargetDespawned { node, target });
                }
            }
        }
        for values in scalars.chunk_by(|a, b| a.target == b.target) {
            let targets = &self.tables.players.awake().0[leftover.player]
                .player
                .targets;
            let node = targets[values[0].target as usize];
            self.write_scalars(node, values);
        }
    }

    /// Writes some scalars of one target, which are in order.
    fn write_scalars(&mut self, node: NodeId, mut values: &[ScalarValue]) {
        let Ok(at) = self.storage.locate(node) else {
            return;
        };
        if let [visibility, weights @ ..] = values
            && visibility.scalar.morph_index().is_none()
        {
            NodeMut::new(self, at).set_visible(visibility.value >= 0.5);
            values = weights;
        }
        let Some(last) = values.last().and_then(|last| last.scalar.morph_index()) else {
            return;
        };
        self.keep_data(at, Aspect::MorphWeights);
        let (weights, mut has_changed) = self.tables.morph_weights.at_least(node.slot(), last + 1);
        for ScalarValue { scalar, value, .. } in values {
            if let Some(index) = scalar.morph_index() {
                has_changed |=
                    mem::replace(&mut weights[index], *value).to_bits() != value.to_bits();
            }
        }
        if has_changed {
            Changes::mark(
                &mut self.storage,
                PageRows::only(at),
                Changed::MORPH_WEIGHTS,
            );
        }
    }
}
