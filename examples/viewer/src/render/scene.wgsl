// What boxes and meshes share: the records of the nodes, and the light.

struct Globals {
    camera: mat4x4f,
    sun: mat4x4f,
    eye: vec3f,
    visibility: f32,
    to_sun: vec3f,
    shadow_texel: f32,
    sky: vec3f,
    selected: u32,
    outline: array<vec4f, 16>,
}

// pleach's `GpuState`.
struct State {
    flags: u32,
    layers: u32,
    opacity: f32,
    geometry: u32,
}
const MIRRORED = 8u;

@group(0) @binding(0) var<uniform> globals: Globals;
// pleach's `Affine` is three rows, which WGSL reads as columns, so vectors go on its left.
@group(0) @binding(1) var<storage> matrices: array<mat3x4f>;
@group(0) @binding(2) var<storage> states: array<State>;
@group(1) @binding(0) var shadow_map: texture_depth_2d;
@group(1) @binding(1) var shadow_sampler: sampler_comparison;

// A direction, at a length that can be squared whatever the node's scale.
fn in_world(direction: vec3f, matrix: mat3x4f) -> vec3f {
    return tamed(vec4f(direction, 0.0) * matrix);
}

fn tamed(v: vec3f) -> vec3f {
    return v / largest(v);
}

fn largest(v: vec3f) -> f32 {
    return max(abs(v.x), max(abs(v.y), abs(v.z)));
}

// A surface in the light of the sun and the sky, seen through the haze.
fn shade(base: vec3f, world: vec3f, normal: vec3f, slot: u32) -> vec3f {
    let colour = select(base, vec3f(1.6, 0.02, 0.5), slot == globals.selected);
    let sun = max(dot(normal, globals.to_sun), 0.0) * sunlight(world, normal);
    let ambient = mix(vec3f(0.12, 0.13, 0.17), vec3f(0.25, 0.31, 0.44), normal.y * 0.5 + 0.5);
    let light = ambient + vec3f(1.15, 1.0, 0.78) * sun;
    let depth = length((world - globals.eye) / globals.visibility);
    return mix(globals.sky, colour * light, exp(-pow(depth, 1.7)));
}

// An `IdPixel`.
fn id_pixel(slot: u32, world: vec3f) -> vec2u {
    return vec2u(slot + 1u, bitcast<u32>(distance(world, globals.eye)));
}

// From 0 in shadow to 1. Shadows fade out towards the edge of the map.
fn sunlight(world: vec3f, normal: vec3f) -> f32 {
    let at = (globals.sun * vec4f(world + normal * globals.shadow_texel * 1.5, 1.0)).xyz;
    let texel = at.xy * vec2f(0.5, -0.5) + 0.5;
    let light = textureSampleCompareLevel(shadow_map, shadow_sampler, texel, saturate(at.z));
    return mix(light, 1.0, smoothstep(0.9, 1.0, max(abs(at.x), abs(at.y))));
}

@vertex
fn line_end(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return globals.camera * globals.outline[index];
}

@fragment
fn ink() -> @location(0) vec4f {
    return vec4f(1.0, 0.02, 0.02, 1.0);
}
