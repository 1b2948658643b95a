//! The operation that writes through the writers of subtrees.

use pleach::{NodeId, SubtreeWriter, Subtrees, Vec3};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::subject::Subject;
use crate::input::{Dice, Seed};
use crate::model::matrix::Bits;
use crate::model::{Job, Report};

impl Subject {
    pub(super) fn write_subtrees(&mut self, count: u8, seed: Seed) {
        let owner = self.dice(seed).at_times(3, Dice::authority);
        let jobs = self.batch(1 + count % 8, seed, |root, dice| self.job(root, dice));
        let write = |subtrees: &Subtrees<'_>| -> Vec<_> {
            // Taken in order, so that the model knows which of two that overlap is refused.
            let writers = Vec::from_iter(jobs.iter().map(|job| subtrees.writer(job.root)));
            let pairs = writers.into_par_iter().zip(&jobs);
            pairs.map(|(writer, job)| Ok(run(writer?, job))).collect()
        };
        let reports = match owner {
            Some(owner) => self.scene.write_subtrees_as(owner, write),
            None => self.scene.write_subtrees(write),
        };
        assert_eq!(reports, self.model.write_subtrees(owner, &jobs));

        self.reach.shared_writes += usize::from(reports.iter().flatten().count() > 1);
        let error = |report: Result<Report, _>| report.and_then(|report| report.set).err();
        self.reach
            .errors
            .extend(reports.into_iter().filter_map(error));
    }

    /// Its target is mostly in the subtree, and its edit moves all nodes, half or an eighth.
    fn job(&self, root: NodeId, dice: &mut Dice) -> Job {
        let tree = &self.model.tree;
        let nodes = if tree.contains(root) {
            tree.walk(&[root])
        } else {
            vec![root]
        };
        let target = if dice.one_in(3) {
            self.node(dice.picks(1)[0])
        } else {
            dice.choose(&nodes)
        };
        let (odds, mut positions) = (dice.choose(&[1, 2, 8]), FxHashMap::default());
        for id in nodes {
            if dice.one_in(odds) {
                positions.insert(id, Vec3::from(dice.position()));
            }
        }
        let unchanged = tree.nodes.get(&target).filter(|_| dice.one_in(4));
        Job {
            root,
            target,
            transform: unchanged.map_or(dice.transform(), |node| node.local.parts),
            positions,
        }
    }
}

fn run(mut writer: SubtreeWriter<'_>, job: &Job) -> Report {
    let set = writer.set_transform(job.target, job.transform);
    let mut edited = Vec::new();
    writer.edit_transforms(|id, transform| {
        edited.push(id);
        job.edit(id, transform);
    });
    let read = writer.transform(job.target).map(|parts| parts.bits());
    Report { set, edited, read }
}
