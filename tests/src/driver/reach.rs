//! What a program reached, to show that the checks have something to bite on.

use pleach::Error;
use pleach::internals::Counters;

/// Totals over one program.
#[derive(Clone, Debug, Default)]
pub struct Reach {
    /// The storage's own totals.
    pub counters: Counters,
    /// The most tasks in one update.
    pub tasks: usize,
    /// Every error that the scene and the model agreed on.
    pub errors: Vec<Error>,
    /// Boxes kept, over all culls.
    pub kept: usize,
    /// Boxes dropped, over all culls.
    pub culled: usize,
    /// Boxes that a view or a filter turned down for their nodes' attributes.
    pub sieved: usize,
    /// Hits, over all rays.
    pub hits: usize,
    /// Non-finite nodes, over all updates.
    pub spoiled: usize,
    /// What the partial updates met.
    pub partial: PartialReach,
    /// What the parts for a renderer met.
    pub render: RenderReach,
    /// What the spatial index, and the queries that came with it, met.
    pub index: IndexReach,
    /// What undo met.
    pub undo: UndoReach,
    /// What pairs, clashes and selections met.
    pub cad: CadReach,
    /// What the players met.
    pub animation: AnimationReach,
    /// What levels of detail and batches met.
    pub levels: LevelReach,

    /// Nodes that were updated with a pivot.
    pub pivots: usize,
    /// Nodes that were updated with a pivot and an explicit matrix.
    pub pivoted_matrices: usize,
    /// Poses in the world that were kept or set about a pivot, and measured.
    pub pivoted_poses: usize,
    /// Calls of `look_at` whose result was measured.
    pub aims: usize,
    /// Nodes seen to be hidden or disabled by an ancestor alone.
    pub inherited: usize,
    /// Grafted nodes whose layers had to be translated.
    pub translated: usize,
    /// Diagnostics drained.
    pub diagnostics: usize,
    /// Nodes found by a search.
    pub found: usize,
    /// Calls of detach hooks.
    pub detached: usize,
    /// Calls of behaviours.
    pub ticked: usize,
    /// Values that a propagation changed.
    pub propagated: usize,
    /// Entries drained from the log of the hierarchy.
    pub logged: usize,
    /// World versions that rose for an ancestor's sake alone.
    pub revised: usize,
    /// Calls of `write_subtrees` in which several writers ran.
    pub shared_writes: usize,

    /// When versions were first read.
    pub versions: FirstUse,
    /// When something first had to be kept beside the storage, such as a name or a component.
    pub side_tables: FirstUse,
}

/// How often the spatial index and the derived queries met each situation.
#[derive(Clone, Copy, Debug, Default)]
pub struct IndexReach {
    /// Updates that the index followed.
    pub followed: usize,
    /// Updates that built it without being told to.
    pub built_by_use: usize,
    /// Updates that dropped it without being told to.
    pub dropped_by_use: usize,
    /// Nodes found near a point.
    pub neighbors: usize,
    /// Nodes that a filter left out with their subtree.
    pub excluded: usize,
}

/// What pairs, clashes and selections found.
#[derive(Clone, Copy, Debug, Default)]
pub struct CadReach {
    /// Pairs of boxes.
    pub pairs: usize,
    /// Pairs of surfaces that touch or cross.
    pub crossings: usize,
    /// Distances between surfaces that do not.
    pub gaps: usize,
    /// Nodes that a rectangle enclosed.
    pub enclosed: usize,
    /// Nodes that it touched and did not enclose.
    pub only_touched: usize,
}

/// How often the steps of the players met each situation.
#[derive(Clone, Copy, Debug, Default)]
pub struct AnimationReach {
    /// Nodes whose transforms changed.
    pub moved: usize,
    /// Nodes that a second player posed.
    pub contested: usize,
    /// Posed nodes whose transforms another system owns.
    pub foreign: usize,
    /// Players that had something to show, on a disabled or detached node.
    pub dormant: usize,
    /// Targets that were reported as despawned.
    pub lost_targets: usize,
    /// Morph weights that an upload reported of a node which it did not add.
    pub fed_weights: usize,
    /// Steps that a loaded save of the scene took too.
    pub reloaded: usize,
}

/// What draw lists and batches made of levels of detail and keys.
#[derive(Clone, Copy, Debug, Default)]
pub struct LevelReach {
    /// Draws of a geometry's level other than the finest.
    pub coarse_geometries: usize,
    /// Groups that drew a level other than the finest.
    pub coarse_subtrees: usize,
    /// Nodes that a cull kept, and the levels left out.
    pub left_out: usize,
    /// Batches of several instances, with a key other than zero.
    pub instanced: usize,
    /// Levels that hysteresis has kept, where a new buffer would have taken another.
    pub held: usize,
    /// Saves that were loaded and compared.
    pub reloaded: usize,
}

/// How many partial updates met each situation.
#[derive(Clone, Copy, Debug, Default)]
pub struct PartialReach {
    /// It changed nodes, and left others for later.
    pub left_work: usize,
    /// An ancestor of its root had moved.
    pub stale_ancestors: usize,
    /// It did some of the work that an earlier one had left.
    pub resumed: usize,
    /// It left work, and its subtree had more pages than a branch of the directory holds.
    pub across_branches: usize,
}

/// How often the feed, views, picks, skins and large worlds met each situation.
#[derive(Clone, Copy, Debug, Default)]
pub struct RenderReach {
    /// When the feed was first read.
    pub feed: FirstUse,
    /// When the scene first had to keep anything for a renderer.
    pub any: FirstUse,
    /// Looks at the feed of a scene that was as before.
    pub idle_looks: usize,
    /// Looks that found some nodes changed, but not all.
    pub sparse_looks: usize,
    /// Looks after a partial update that left work.
    pub partial_looks: usize,
    /// Slots that one look found to have another node.
    pub reused_slots: usize,
    /// Uploads in which a node moved, and its state was left out.
    pub states_saved: usize,
    /// Previous matrices that an upload left to a copy of the world matrices.
    pub saved_by_copy: usize,
    /// Those that it sent after such a copy, for nodes that had neither come nor gone.
    pub sent_after_copy: usize,
    /// Skinned nodes that were seen to share their palette with an earlier one.
    pub shared_palettes: usize,
    /// Records whose previous matrix was not the present one.
    pub in_motion: usize,
    /// Culls that kept something while bounds were not tracked.
    pub kept_without_bounds: usize,
    /// Lists with draws among more than eight views.
    pub many_views: usize,
    /// Never-cull nodes outside a view.
    pub never_culled: usize,
    /// Nodes dropped for their size alone.
    pub too_small: usize,
    /// Nodes listed as occluded.
    pub occluded: usize,
    /// Lists that sorting changed.
    pub reordered: usize,
    /// Draws that test a stencil bit.
    pub clipped: usize,
    /// Clips for which no bit was left.
    pub out_of_bits: usize,
    /// Nodes found in spheres.
    pub in_spheres: usize,
    /// Overlaps found.
    pub overlaps: usize,
    /// Rays that hit something beyond a section plane.
    pub cut_hits: usize,
    /// Picks that met a world box and surely missed the shape.
    pub pick_misses: usize,
    /// Triangles hit, and not grazed.
    pub triangles: usize,
    /// Those hit from behind.
    pub back_faces: usize,
    /// Those hit on an instance.
    pub instances: usize,
    /// Those hit in a skin's pose.
    pub poses: usize,
    /// Joints that were detached in an update.
    pub detached_joints: usize,
    /// Joints that were dead in one.
    pub dead_joints: usize,
    /// Skins posed by partial updates.
    pub partial_skins: usize,
    /// Positions checked near an origin that is over a million units out.
    pub far_anchors: usize,
    /// Positions in f64 that gave way to a write.
    pub gave_way: usize,
    /// World writes, kept poses and aims that were measured in f64.
    pub precise_poses: usize,
}

/// How many checks came before the first use of a feature, and how many from then on.
#[derive(Clone, Copy, Debug, Default)]
pub struct FirstUse {
    /// The checks before it.
    pub before: usize,
    /// The others.
    pub after: usize,
}

impl FirstUse {
    pub(super) fn count(&mut self, is_used: impl FnOnce() -> bool) {
        if self.after > 0 || is_used() {
            self.after += 1;
        } else {
            self.before += 1;
        }
    }
}

/// What the undo steps of a run met.
#[derive(Clone, Copy, Debug, Default)]
pub struct UndoReach {
    /// Steps that were undone.
    pub undone: usize,
    /// Steps that were redone.
    pub redone: usize,
    /// Nodes that came back from the dead.
    pub revived: usize,
}
