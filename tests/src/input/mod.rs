//! From bytes to a program: a header that tunes the scene, then records of one size.
//!
//! Every byte string is a program. Cutting or splicing records leaves the others as they were,
//! which suits both the fuzzer's mutations and proptest's shrinking.

pub(crate) mod camera;
mod dice;
mod op;

use arbitrary::{Arbitrary, Unstructured};
use pleach::Backend;
use pleach::internals::Tuning;

pub(crate) use dice::Dice;
pub use dice::Numbers;
pub(crate) use op::{Op, Pick, Seed};

/// One operation, and the update that may follow it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub(crate) op: Op,
    pub(crate) update: Option<Op>,
}

impl Step {
    fn decode(record: &[u8; Program::STEP_BYTES]) -> Self {
        let [tag, operands @ .., update] = *record;
        // The derived decoder spends four bytes on choosing a variant, where one will do.
        let bytes = [&[tag; 4][..], &operands].concat();
        let op = Op::arbitrary(&mut Unstructured::new(&bytes)).expect("any bytes are an operation");
        let seed = Seed(u32::from_le_bytes([tag, operands[0], operands[1], update]));
        Self {
            op,
            update: (update % 4 == 1).then_some(Op::Update(Pick(update), seed)),
        }
    }
}

/// A tuning and a list of operations.
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) numbers: Numbers,
    pub(crate) tuning: Tuning,
    pub(crate) backend: Backend,
    pub(crate) track_removals: bool,
    pub(crate) steps: Vec<Step>,
}

impl Program {
    /// The length of the header.
    pub const HEADER_BYTES: usize = 5;
    /// The length of each record after it.
    pub const STEP_BYTES: usize = 9;
    /// Further records are ignored.
    pub const MAX_STEPS: usize = 48;

    /// Reads any bytes as a program that draws on the given kind of numbers.
    pub fn decode(bytes: &[u8], numbers: Numbers) -> Self {
        let (header, records) = bytes
            .split_first_chunk()
            .unwrap_or((&[0; Self::HEADER_BYTES], &[]));
        let [layout, switches, limits, size, seed] = *header;
        let switch = |bit: u8| switches >> bit & 1 == 1;

        let mut tuning = Tuning {
            page_rows: [2, 3, 4, 5, 8, 9, 17, 64][usize::from(layout & 7)],
            branch_width: [4, 4, 5, 6, 8, 4, 7, 64][usize::from(layout >> 3 & 7)],
            ..Tuning::default()
        };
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

        // Every program starts from a populated scene, with a snapshot to go back to.
        let seed = Seed(seed.into());
        let start = [
            Op::AddGeometry(seed),
            Op::SpawnForest(Pick::NONE, size, seed),
            Op::Snapshot,
        ];
        let records = records
            .as_chunks()
            .0
            .iter()
            .take(Self::MAX_STEPS)
            .map(Step::decode);
        Self {
            numbers,
            tuning,
            backend: if switch(0) {
                Backend::Portable
            } else {
                Backend::best()
            },
            track_removals: switch(1),
            steps: start
                .map(|op| Step { op, update: None })
                .into_iter()
                .chain(records)
                .collect(),
        }
    }
}
