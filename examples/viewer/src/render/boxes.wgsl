// A node as its box. It follows scene.wgsl.

struct Box {
    least: vec3f,
    most: vec3f,
}

@group(0) @binding(3) var<storage> paints: array<u32>;
@group(0) @binding(4) var<storage> boxes: array<Box>;

struct Corner {
    @builtin(position) clip: vec4f,
    @location(0) world: vec3f,
    // From 0 to 1 along each axis of the box.
    @location(1) unit: vec3f,
    @location(2) @interpolate(flat) normal: vec3f,
    @location(3) @interpolate(flat) slot: u32,
    @location(4) @interpolate(flat) paint: vec4f,
}

// One of the 24 corners of a box, four to a face. Each geometry's slot has 24 indices of its own.
fn corner(index: u32, slot: u32) -> Corner {
    let axis = index / 8u % 3u;
    let side = index / 4u % 2u;
    // Two edges of the face, anticlockwise from outside.
    let across = unit_vector((axis + 2u - side) % 3u);
    let up = unit_vector((axis + 1u + side) % 3u);
    let matrix = matrices[slot];
    let state = states[slot];
    let box = boxes[index / 24u];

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

fn unit_vector(axis: u32) -> vec3f {
    return vec3f(vec3u(0u, 1u, 2u) == vec3u(axis));
}

@vertex
fn box_from_camera(@builtin(vertex_index) index: u32, @location(0) slot: u32) -> Corner {
    var out = corner(index, slot);
    out.clip = globals.camera * vec4f(out.world, 1.0);
    return out;
}

@vertex
fn box_from_sun(@builtin(vertex_index) index: u32, @location(0) slot: u32) -> @builtin(position) vec4f {
    return globals.sun * vec4f(corner(index, slot).world, 1.0);
}

@fragment
fn box_lit(in: Corner) -> @location(0) vec4f {
    let colour = mix(in.paint.rgb, vec3f(0.04, 0.08, 0.13), window(in.unit) * in.paint.a);
    return vec4f(shade(colour, in.world, in.normal, in.slot), 1.0);
}

@fragment
fn box_id(in: Corner) -> @location(0) vec2u {
    return id_pixel(in.slot, in.world);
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
