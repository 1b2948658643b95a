//! Writes through the writers of subtrees.

use pleach::{Authority, Error, NodeId, Transform, Vec3};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Model;
use super::matrix::Bits;

/// What to do with the writer of one subtree: set a node, edit all, and read that node back.
pub(crate) struct Job {
    pub(crate) root: NodeId,
    /// It may be dead, or outside the subtree.
    pub(crate) target: NodeId,
    pub(crate) transform: Transform,
    /// The positions that the edit gives. It leaves other nodes alone.
    pub(crate) positions: FxHashMap<NodeId, Vec3>,
}

impl Job {
    pub(crate) fn edit(&self, id: NodeId, transform: &mut Transform) {
        transform.position = *self.positions.get(&id).unwrap_or(&transform.position);
    }
}

/// What the three calls of a [`Job`] gave.
#[derive(Debug, PartialEq)]
pub(crate) struct Report {
    pub(crate) set: Result<(), Error>,
    pub(crate) edited: Vec<NodeId>,
    pub(crate) read: Result<[u32; 10], Error>,
}

impl Model {
    /// Takes the writers in order, and runs the jobs that get one.
    pub(crate) fn write_subtrees(
        &mut self,
        owner: Option<Authority>,
        jobs: &[Job],
    ) -> Vec<Result<Report, Error>> {
        let mut taken = FxHashSet::default();
        let run = |job: &Job| {
            if !self.tree.contains(job.root) {
                return Err(Error::DeadNode(job.root));
            }
            let nodes = self.tree.walk(&[job.root]);
            if nodes.iter().any(|id| taken.contains(id)) {
                return Err(Error::SubtreeOverlap(job.root));
            }
            taken.extend(nodes.iter().copied());
            Ok(self.run_job(owner, job, nodes))
        };
        jobs.iter().map(run).collect()
    }

    fn run_job(&mut self, owner: Option<Authority>, job: &Job, mut nodes: Vec<NodeId>) -> Report {
        let (node, root) = (job.target, job.root);
        let inside = match (self.tree.contains(node), nodes.contains(&node)) {
            (false, _) => Err(Error::DeadNode(node)),
            (true, false) => Err(Error::OutsideSubtree { node, root }),
            (true, true) => Ok(()),
        };
        let set = inside.clone().and_then(|()| {
            let verdict = owner.map_or(Ok(()), |writer| self.may_write(node, writer));
            verdict.map_err(|mut errors| errors.remove(0))
        });

        nodes.retain(|&id| owner.is_none_or(|owner| self.tree[id].owner == owner));
        for &id in &nodes {
            let local = self.tree[id].local;
            let after_set = if id == node {
                job.transform
            } else {
                local.parts
            };
            let mut after_edit = after_set;
            job.edit(id, &mut after_edit);
            // However many of the calls change a node, they count as one write.
            if [after_set, after_edit].map(|parts| parts.raw_bits()) != [local.parts.raw_bits(); 2]
            {
                self.land(id, local.with_parts(after_edit), owner.unwrap_or_default());
            }
        }
        Report {
            set,
            edited: nodes,
            read: inside.map(|()| self.tree[node].local.parts.bits()),
        }
    }
}
