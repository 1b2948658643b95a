//! From bytes to a program: a header that tunes the scene, then records of one size.
//!
//! Every byte string is a program. Cutting or splicing records leaves the others as they were,
//! which suits both the fuzzer's mutations and proptest's shrinking.

pub(crate) mod camera;
mod checks;
mod dice;
mod op;

use arbitrary::{Arbitrary, Unstructured};
use pleach::internals::Tuning;
use pleach::{Backend, Indexing};
use rand::{RngCore, SeedableRng};
use rand_pcg::Pcg32;

pub use checks::Checks;
pub(crate) use dice::Dice;
pub use dice::Numbers;
pub(crate) use op::{Op, Pick, Seed};

/// One operation, and what may follow it: mostly an update.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub(crate) op: Op,
    pub(crate) sequel: Option<Op>,
    /// What then becomes of the open undo step, if the program has one.
    pub(crate) undo: u8,
}

/// Which groups of operations a program has, besides those on structure, transforms and geometry.
#[derive(Clone, Copy)]
struct Uses {
    renderer: bool,
    data: bool,
    players: bool,
    levels: bool,
}

impl Step {
    fn decode(record: &[u8; Program::STEP_BYTES], uses: Uses) -> Self {
        let [tag, operands @ .., last] = *record;
        // The derived decoder spends four bytes on choosing a variant, where one will do.
        let bytes = [&[tag; 4][..], &operands].concat();
        let mut op =
            Op::arbitrary(&mut Unstructured::new(&bytes)).expect("any bytes are an operation");
        if (op.is_for_renderer() && !uses.renderer) || (op.is_about_data() && !uses.data) {
            op = Op::SetParent(Pick(operands[0]), Pick(operands[1]));
        }
        let seed = Seed(u32::from_le_bytes([tag, operands[0], operands[1], last]));
        Self {
            op,
            undo: last.rotate_right(2) ^ operands[0],
            sequel: match last % 4 {
                // The new node takes a slot that has just been freed.
                0 if op.is_despawn() => Some(Op::Spawn(Pick(last))),
                0 if last < 128 && uses.players => Some(Op::Animate(seed)),
                0 if last < 160 && uses.players => Some(Op::SetPlayers(seed)),
                0 if last >= 160 && uses.levels => Some(Op::SetLevels(seed)),
                // Those move nodes too, so programs of the hierarchy alone make up for them.
                0 if last < 128 && !uses.data => Some(Op::SetParent(Pick(last), Pick(operands[1]))),
                // The same for the matrices that go with players and f64 positions.
                0 if last >= 192 && !uses.data => Some(Op::SetWorldMatrix(Pick(operands[1]), seed)),
                1 => Some(Op::Update(Pick(last), seed)),
                2 => Some(Op::UpdateSubtree(Pick(last), seed)),
                3 if last >= 240 && uses.data => Some(Op::Watch(tag)),
                3 if last < 32 && uses.data => Some(Op::Find(Pick(operands[0]), seed)),
                3 if last < 112 && uses.renderer => Some(Op::END_FRAME),
                3 if last < 136 && uses.renderer => Some(Op::READ_FEED),
                _ => None,
            },
        }
    }
}

/// A tuning and a list of operations.
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) numbers: Numbers,
    pub(crate) checks: Checks,
    pub(crate) tuning: Tuning,
    pub(crate) backend: Backend,
    pub(crate) track_removals: bool,
    /// Whether its edits are made in undo steps.
    pub(crate) uses_undo: bool,
    /// `None` if it changes as the program runs.
    pub(crate) indexing: Option<Indexing>,
    pub(crate) steps: Vec<Step>,
}

impl Program {
    /// The length of the header.
    pub const HEADER_BYTES: usize = 6;
    /// The length of each record after it.
    pub const STEP_BYTES: usize = 9;
    /// Further records are ignored.
    pub const MAX_STEPS: usize = 48;

    /// A random program of [`Program::MAX_STEPS`] steps.
    pub fn from_seed(seed: u64, numbers: Numbers, checks: Checks) -> Self {
        let mut bytes = [0; Self::HEADER_BYTES + Self::MAX_STEPS * Self::STEP_BYTES];
        Pcg32::seed_from_u64(seed).fill_bytes(&mut bytes);
        Self::decode(&bytes, numbers, checks)
    }

    /// Reads any bytes as a program that draws on the given kind of numbers.
    pub fn decode(bytes: &[u8], numbers: Numbers, checks: Checks) -> Self {
        let (header, records) = bytes
            .split_first_chunk()
            .unwrap_or((&[0; Self::HEADER_BYTES], &[]));
        let [layout, switches, limits, size, seed, renderer] = *header;
        let switch = |bit: u8| switches >> bit & 1 == 1;

        let mut tuning = Tuning {
            page_rows: [2, 3, 4, 5, 8, 9, 17, 64][usize::from(layout & 7)],
            branch_width: [4, 4, 5, 6, 8, 4, 7, 64][usize::from(layout >> 3 & 7)],
            leaf_rows: [2, 3, 4, 32][usize::from(seed >> 2 & 3)],
            rest_updates: 1 + usize::from(seed >> 4 & 1),
            indexed_query_cost: [0, 0, 2, 1024][usize::from(seed >> 5 & 3)],
            index_build_cost: [16, 1][usize::from(seed >> 7)],
            ..Tuning::default()
        };
        let indexing = [
            Some(Indexing::Always),
            Some(Indexing::Automatic),
            Some(Indexing::Never),
            None,
        ][usize::from(seed & 3)];
        tuning.task_rows = [1, 7, tuning.task_rows, tuning.task_rows][usize::from(layout >> 6)];
        let limit = limits >> 3;
        match limits & 7 {
            4 => tuning.max_nodes = 1 + 2 * usize::from(limit),
            5 => tuning.max_depth = usize::from(limit / 2),
            6 => tuning.max_geometries = 1 + usize::from(limit / 8),
            _ => {}
        }
        if switch(2) && switch(3) {
            tuning.max_generation = 1 + u32::from(switches >> 6);
        }

        // With every check, a fifth of the programs never use what is there for a renderer, and
        // another fifth start without it.
        let has_renderer = checks == Checks::All && renderer >= 48;
        let uses = Uses {
            renderer: has_renderer,
            data: checks == Checks::All,
            players: has_renderer && size & 1 == 1,
            levels: has_renderer && size & 2 == 2,
        };

        // Every program starts from a populated scene, with a snapshot to go back to.
        let seed = Seed(seed.into());
        let mut start = vec![
            Op::AddGeometry(seed),
            Op::SpawnForest(Pick::NONE, size, seed),
        ];
        // The others meet each feature midway, or never.
        if switch(4) {
            start.push(Op::SetAttributes(u8::MAX, seed));
        }
        if uses.data && switch(5) {
            start.extend([
                Op::SetData(u8::MAX, seed),
                Op::DefineLayers(seed),
                Op::Propagate(u8::MAX),
                Op::TrackHierarchy(1),
            ]);
        }
        if uses.data && limits & 7 < 3 {
            start.push(Op::Watch(limit));
        }
        let features: [&[Op]; 6] = [
            &[Op::SetOrigin(seed), Op::SetPrecisePositions(u8::MAX, seed)],
            &[Op::SetRenderState(u8::MAX, seed)],
            &[Op::SetSkins(u8::MAX, seed)],
            &[Op::TRACK_MOTION, Op::END_FRAME],
            &[Op::READ_FEED, Op::Update(Pick::NONE, seed)],
            if renderer >= 128 {
                &[Op::READ_FEED]
            } else {
                &[Op::DROP_BOUNDS]
            },
        ];
        for (bit, ops) in features.into_iter().enumerate() {
            if uses.renderer && renderer >= 96 && renderer >> bit & 1 == 1 {
                start.extend(ops);
            }
        }
        if renderer >= 96 {
            // The header's own seed has too few values for these.
            let seed = Seed(u32::from_le_bytes([layout, limits, size, renderer]));
            start.extend(uses.players.then_some(Op::SetPlayers(seed)));
            start.extend(uses.levels.then_some(Op::SetLevels(seed)));
        }
        start.push(Op::Snapshot);
        let records = records
            .as_chunks()
            .0
            .iter()
            .take(Self::MAX_STEPS)
            .map(|record| Step::decode(record, uses));
        Self {
            numbers,
            checks,
            tuning,
            indexing,
            backend: if switch(0) {
                Backend::Portable
            } else {
                Backend::best()
            },
            track_removals: switch(1),
            uses_undo: renderer % 8 == 4,
            steps: start
                .into_iter()
                .map(|op| Step {
                    op,
                    sequel: None,
                    undo: 3,
                })
                .chain(records)
                .collect(),
        }
    }
}
