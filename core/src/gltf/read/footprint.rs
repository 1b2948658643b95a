//! The memory that the parts of a parsed file will take in the later stages and in an import.
//!
//! Nodes are counted as they are parsed, and whatever comes out of a buffer as it is decoded.

use hashbrown::{HashMap, HashSet};

use super::schema::Root;
use crate::gltf::error::Error;
use crate::gltf::format::{SavedChannel, SavedClip, SavedElements, SavedScene};
use crate::gltf::json::Uint;
use crate::gltf::memory::{Budget, cost};
use crate::{Affine, AnimatedProperty, Influence, Playback};

/// Counts that memory against `budget`, before any of it is allocated.
pub(super) fn take(root: &Root, budget: &mut Budget) -> Result<(), Error> {
    let mut take = |place: &str, count: usize, each: usize| {
        let taken = budget.take(count.saturating_mul(each));
        taken.map_err(|over| over.at(place))
    };
    take(
        "extensionsRequired",
        root.extensions_required.len(),
        cost::ENTRY,
    )?;
    take("meshes", root.meshes.len(), cost::GEOMETRY)?;
    let primitives = root.meshes.iter().map(|mesh| mesh.primitives.len());
    take("meshes", primitives.sum(), size_of::<Option<u32>>())?;
    take("accessors", root.accessors.len(), cost::ENTRY)?;
    take("buffers", root.buffers.len(), cost::ENTRY)?;
    let Some(saved) = &root.extensions.saved else {
        return Ok(());
    };
    let SavedScene {
        geometries,
        instance_sets,
        bindings,
        ..
    } = saved;
    const SAVE: &str = "extensions.PLEACH_scene";
    take(SAVE, geometries.len(), cost::GEOMETRY)?;
    for set in instance_sets {
        take(SAVE, 1 + set.len(), size_of::<Affine>())?;
    }
    // Trees are built one after another, so only the largest one's scratch space counts.
    let mut most_scratch = 0;
    for geometry in geometries {
        let kinds = [&geometry.triangles, &geometry.lines, &geometry.points];
        let count: [fn(&SavedElements) -> usize; 3] = [
            |all| all.corners.len(),
            |all| all.ends.len(),
            |all| all.vertices.len(),
        ];
        let scratch = [cost::TREE_ITEM, cost::TREE_ITEM, cost::CLUSTERED_ITEM];
        for ((elements, count), scratch) in kinds.into_iter().zip(count).zip(scratch) {
            let Some(all) = elements else { continue };
            let count = count(all);
            most_scratch = count.saturating_mul(scratch).max(most_scratch);
            take(SAVE, 1, cost::ELEMENTS + cost::tree(count))?;
            take(SAVE, all.vertices.len() + count, size_of::<[u32; 3]>())?;
            take(SAVE, all.primitives.len(), size_of::<usize>())?;
            if let Some(weights) = &all.weights {
                // They are collected in vectors that grow by doubling, and then copied.
                let entries = weights.counts.len() + weights.joints.len();
                take(SAVE, entries, 3 * size_of::<Influence>())?;
                take(SAVE, count, cost::WEIGHTED_ELEMENT)?;
            }
            if let Some(targets) = &all.morph_targets {
                take(
                    SAVE,
                    targets.counts.len() + targets.offsets.len(),
                    cost::MORPH_OFFSET,
                )?;
                take(SAVE, count, cost::MORPHED_ELEMENT)?;
            }
        }
        for set in geometry.feature_ids() {
            take(
                SAVE,
                1,
                cost::ELEMENTS + set.label.as_ref().map_or(0, String::len),
            )?;
            take(SAVE, set.ids.len(), size_of::<u32>())?;
        }
        take(SAVE, geometry.levels.len(), cost::LEVEL)?;
        if let Some(instances) = &geometry.instances {
            let count = instance_sets.get(instances.set.get()).map_or(0, Vec::len);
            most_scratch = count.saturating_mul(cost::CLUSTERED_ITEM).max(most_scratch);
            take(SAVE, 1, cost::ELEMENTS + cost::tree(count))?;
        }
        take(
            SAVE,
            geometry.mask.as_ref().map_or(0, |mask| mask.alphas.len()),
            2,
        )?;
    }
    take(SAVE, 1, most_scratch)?;
    take(SAVE, bindings.len(), cost::SKIN)?;
    take(SAVE, bindings.iter().map(Vec::len).sum(), cost::BOUND_JOINT)?;
    take(SAVE, 1, shared_by_players(saved))?;
    let weights = Vec::from_iter(saved.clips.iter().map(weights_of));
    for data in (0..root.nodes.len()).filter_map(|node| root.nodes.saved(node)?.data()) {
        if let Some(skin) = &data.skin {
            take(SAVE, 1, cost::SKIN)?;
            take(SAVE, skin.joints.len(), cost::POSED_JOINT)?;
        }
        if !data.morph_weights.is_empty() {
            take(SAVE, 1, cost::ENTRY + 2 * size_of_val(&*data.morph_weights))?;
        }
        if let Some(group) = &data.level_group {
            take(SAVE, 1 + group.levels.len(), cost::LEVEL)?;
        }
        if let Some(player) = &data.player {
            take(SAVE, 1, cost::PLAYER)?;
            take(SAVE, player.targets.len(), cost::TARGET)?;
            // The document's list grows by doubling, and the scene gets a copy.
            take(SAVE, player.playbacks.len(), 4 * size_of::<Playback>())?;
            // Players share a clip, but its first step gives each one's targets weights of their own.
            let clips = player.playbacks.iter().map(|playback| playback.clip.get());
            for clip in HashSet::<_>::from_iter(clips) {
                let count = weights.get(clip).copied().unwrap_or(0);
                take(SAVE, count, cost::PLAYED_WEIGHT)?;
            }
        }
    }
    Ok(())
}

/// How many morph weights the targets of a clip have at least, once it has played.
fn weights_of(clip: &SavedClip) -> usize {
    let ends = clip
        .channels
        .iter()
        .map(|channel| match channel.property() {
            Some(AnimatedProperty::MorphWeights { first, count }) => {
                (channel.target, usize::from(first) + usize::from(count))
            }
            _ => (channel.target, 0),
        });
    let mut by_target = HashMap::new();
    for (target, end) in ends {
        let count = by_target.entry(target).or_insert(0);
        *count = end.max(*count);
    }
    by_target.into_values().fold(0, usize::saturating_add)
}

/// The bytes of a save's arrays, clips and rest poses.
fn shared_by_players(saved: &SavedScene) -> usize {
    let length = |array: Uint| saved.arrays.get(array.get()).map_or(0, Vec::len);
    let of_channel = |channel: &SavedChannel| {
        let (times, numbers) = (length(channel.times), length(channel.values));
        let packed = channel
            .property()
            .map_or(0, |property| cost::keys(property, times, numbers));
        // Each channel checks the keys that it shares, and counting those bounds that time.
        packed.saturating_add(cost::CHANNEL + times + numbers)
    };
    let arrays = saved
        .arrays
        .iter()
        .map(|all| cost::ENTRY + size_of_val(&**all));
    let clips = saved
        .clips
        .iter()
        .map(|clip| cost::CLIP + 2 * clip.name.len());
    let channels = saved
        .clips
        .iter()
        .flat_map(|clip| &clip.channels)
        .map(of_channel);
    let rest_poses = saved.rest_poses.iter().map(|_| cost::ENTRY);
    let targets = saved.rest_poses.iter().flatten();
    let targets =
        targets.map(|target| (2 + target.morph_weights.len()).saturating_mul(cost::TARGET));
    let all = arrays
        .chain(clips)
        .chain(channels)
        .chain(rest_poses)
        .chain(targets);
    all.fold(0, usize::saturating_add)
}
