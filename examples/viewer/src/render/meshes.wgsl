// A node as its mesh: morphed, skinned and in its base colour. It follows scene.wgsl.

// pleach's `GpuSkin`.
struct Skin {
    offset: u32,
    joint_count: u32,
    reserved: vec2u,
}

struct Influence {
    joint: u32,
    weight: f32,
}

struct Offset {
    position: vec3f,
    morph_target: u32,
    normal: vec3f,
}

@group(0) @binding(5) var<storage> skins: array<Skin>;
@group(0) @binding(6) var<storage> palettes: array<mat3x4f>;
// By slot, where a node's morph weights start and end.
@group(0) @binding(7) var<storage> weight_spans: array<vec2u>;
@group(0) @binding(8) var<storage> weights: array<f32>;

@group(2) @binding(0) var<uniform> least_alpha: f32;
@group(2) @binding(1) var<storage> influences: array<Influence>;
@group(2) @binding(2) var<storage> offsets: array<Offset>;
@group(2) @binding(3) var base_texture: texture_2d<f32>;
@group(2) @binding(4) var base_sampler: sampler;

struct Vertex {
    @location(0) slot: u32,
    @location(1) position: vec3f,
    @location(2) normal: vec3f,
    @location(3) uv: vec2f,
    @location(4) colour: vec4f,
    // Where its own start and end in those arrays.
    @location(5) influences: vec2u,
    @location(6) offsets: vec2u,
}

struct Surface {
    @builtin(position) clip: vec4f,
    @location(0) world: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
    @location(3) colour: vec4f,
    @location(4) @interpolate(flat) slot: u32,
}

fn pose(vertex: Vertex, world_to_clip: mat4x4f) -> Surface {
    var position = vertex.position;
    var normal = vertex.normal;
    for (var i = vertex.offsets.x; i < vertex.offsets.y; i++) {
        let offset = offsets[i];
        let weight = morph_weight(vertex.slot, offset.morph_target);
        position += offset.position * weight;
        normal += offset.normal * weight;
    }
    let matrix = to_world(vertex);
    let world = vec4f(position, 1.0) * matrix;
    let clip = world_to_clip * vec4f(world, 1.0);
    return Surface(clip, world, turned(normal, matrix), vertex.uv, vertex.colour, vertex.slot);
}

fn morph_weight(slot: u32, morph_target: u32) -> f32 {
    let span = weight_spans[slot];
    return select(0.0, weights[span.x + morph_target], morph_target < span.y - span.x);
}

// A palette takes a vertex straight to the world, so a skinned node's own matrix has no part.
fn to_world(vertex: Vertex) -> mat3x4f {
    let skin = skins[vertex.slot];
    if skin.joint_count == 0u {
        return matrices[vertex.slot];
    }
    // For primitives without joints, the import makes the node itself the last joint.
    let last = skin.joint_count - 1u;
    if vertex.influences.x == vertex.influences.y {
        return palettes[skin.offset + last];
    }
    var sum = mat3x4f();
    for (var i = vertex.influences.x; i < vertex.influences.y; i++) {
        sum += palettes[skin.offset + min(influences[i].joint, last)] * influences[i].weight;
    }
    return sum;
}

// A normal goes by the cofactors, which need no inverse. One of zeros stays so.
fn turned(normal: vec3f, matrix: mat3x4f) -> vec3f {
    let scale = largest(vec3f(largest(matrix[0].xyz), largest(matrix[1].xyz), largest(matrix[2].xyz)));
    let x = matrix[0].xyz / scale;
    let y = matrix[1].xyz / scale;
    let z = matrix[2].xyz / scale;
    let cofactors = mat3x3f(cross(y, z), cross(z, x), cross(x, y));
    let outward = normal * cofactors * select(1.0, -1.0, dot(x, cofactors[0]) < 0.0);
    return select(vec3f(), normalize(tamed(outward)), largest(outward) > 0.0);
}

@vertex
fn mesh_from_camera(vertex: Vertex) -> Surface {
    return pose(vertex, globals.camera);
}

@vertex
fn mesh_from_sun(vertex: Vertex) -> Surface {
    return pose(vertex, globals.sun);
}

fn base_colour(in: Surface) -> vec4f {
    let colour = in.colour * textureSample(base_texture, base_sampler, in.uv);
    if colour.a < least_alpha {
        discard;
    }
    return colour;
}

@fragment
fn mesh_lit(in: Surface, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    // This one faces the eye.
    let face = cross(tamed(dpdy(in.world)), tamed(dpdx(in.world)));
    let normal = select(face, select(-in.normal, in.normal, is_front), largest(in.normal) > 0.0);
    let colour = base_colour(in);
    return vec4f(shade(colour.rgb, in.world, normalize(normal), in.slot), colour.a);
}

@fragment
fn mesh_id(in: Surface) -> @location(0) vec2u {
    _ = base_colour(in);
    return id_pixel(in.slot, in.world);
}

@fragment
fn mesh_shadow(in: Surface) {
    _ = base_colour(in);
}
