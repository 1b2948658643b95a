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

struct Box {
    least: vec3f,
    most: vec3f,
}

@group(0) @binding(0) var<uniform> globals: Globals;
// pleach's `Affine` is three rows, which WGSL reads as columns, so vectors go on its left.
@group(0) @binding(1) var<storage> matrices: array<mat3x4f>;
@group(0) @binding(2) var<storage> states: array<State>;
@group(0) @binding(3) var<storage> paints: array<u32>;
@group(0) @binding(4) var<storage> boxes: array<Box>;
@group(1) @binding(0) var shadow_map: texture_depth_2d;
@group(1) @binding(1) var shadow_sampler: sampler_comparison;

struct Corner {
    @builtin(position) clip: vec4f,
    @location(0) world: vec3f,
    // From 0 to 1 along each axis of the box.
    @location(1) unit: vec3f,
    @location(2) @interpolate(flat) normal: vec3f,
    @location(3) @interpolate(flat) slot: u32,
    @location(4) @interpolate(flat) paint: vec4f,
}

// One of the 24 corners of a node's box, four to a face.
fn corner(index: u32, slot: u32) -> Corner {
    let axis = index / 8u;
    let side = index / 4u % 2u;
    // Two edges of the face, anticlockwise from outside.
    let across = unit_vector((axis + 2u - side) % 3u);
    let up = unit_vector((axis + 1u + side) % 3u);
    let matrix = matrices[slot];
    let state = states[slot];
    let box = boxes[state.geometry];

    var out: Corner;
    out.unit = unit_vector(axis) * f32(side) + across * f32(index % 2u) + up * f32(index / 2u % 2u);
    out.world = vec4f(select(box.least, box.most, out.unit > vec3f(0.5)), 1.0) * matrix;
    let normal = cross(in_world(across, matrix), in_world(up, matrix));
    out.normal = normalize(select(normal, -normal, (state.flags & MIRRORED) != 0u));
    out.slot = slot;
    let paint = unpack4x8unorm(paints[slot]);
    out.paint = vec4f(pow(paint.bgr, vec3f(2.2)), select(paint.a, 0.0, axis == 1u));
    return out;
}

// A direction, at a length that can be squared whatever the node's scale.
fn in_world(direction: vec3f, matrix: mat3x4f) -> vec3f {
    let v = vec4f(direction, 0.0) * matrix;
    return v / max(abs(v.x), max(abs(v.y), abs(v.z)));
}

fn unit_vector(axis: u32) -> vec3f {
    return vec3f(vec3u(0u, 1u, 2u) == vec3u(axis));
}

@vertex
fn from_camera(@builtin(vertex_index) index: u32, @location(0) slot: u32) -> Corner {
    var out = corner(index, slot);
    out.clip = globals.camera * vec4f(out.world, 1.0);
    return out;
}

@vertex
fn from_sun(@builtin(vertex_index) index: u32, @location(0) slot: u32) -> @builtin(position) vec4f {
    return globals.sun * vec4f(corner(index, slot).world, 1.0);
}

@fragment
fn lit(in: Corner) -> @location(0) vec4f {
    var colour = mix(in.paint.rgb, vec3f(0.04, 0.08, 0.13), window(in.unit) * in.paint.a);
    if in.slot == globals.selected {
        colour = vec3f(1.6, 0.02, 0.5);
    }
    let sun = max(dot(in.normal, globals.to_sun), 0.0) * sunlight(in.world, in.normal);
    let ambient = mix(vec3f(0.12, 0.13, 0.17), vec3f(0.25, 0.31, 0.44), in.normal.y * 0.5 + 0.5);
    colour *= ambient + vec3f(1.15, 1.0, 0.78) * sun;
    let depth = length((in.world - globals.eye) / globals.visibility);
    return vec4f(mix(globals.sky, colour, exp(-pow(depth, 1.7))), 1.0);
}

// How much of a pixel is glass. Windows too small to draw fade to their average.
fn window(unit: vec3f) -> f32 {
    let cell = vec2f((unit.x + unit.z) * 5.0, unit.y);
    let size = vec2f(0.7, 0.45);
    let pixel = max(fwidth(cell), vec2f(1e-5));
    let sharp = saturate((size / 2.0 - abs(fract(cell) - 0.5)) / pixel + 0.5);
    let glass = mix(sharp, size, smoothstep(vec2f(0.2), vec2f(0.5), pixel));
    return glass.x * glass.y;
}

// From 0 in shadow to 1. Shadows fade out towards the edge of the map.
fn sunlight(world: vec3f, normal: vec3f) -> f32 {
    let at = (globals.sun * vec4f(world + normal * globals.shadow_texel * 1.5, 1.0)).xyz;
    let texel = at.xy * vec2f(0.5, -0.5) + 0.5;
    let light = textureSampleCompareLevel(shadow_map, shadow_sampler, texel, saturate(at.z));
    return mix(light, 1.0, smoothstep(0.9, 1.0, max(abs(at.x), abs(at.y))));
}

// An `IdPixel`.
@fragment
fn id(in: Corner) -> @location(0) vec2u {
    return vec2u(in.slot + 1u, bitcast<u32>(distance(in.world, globals.eye)));
}

@vertex
fn line_end(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return globals.camera * globals.outline[index];
}

@fragment
fn ink() -> @location(0) vec4f {
    return vec4f(1.0, 0.02, 0.02, 1.0);
}
