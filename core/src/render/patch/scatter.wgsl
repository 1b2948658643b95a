// Puts the elements of a packed patch in their places in a buffer.

@group(0) @binding(0) var<storage, read> indexes: array<u32>;
@group(0) @binding(1) var<storage, read> elements: array<u32>;
@group(0) @binding(2) var<storage, read_write> destination: array<u32>;

const WORKGROUP_SIZE = 64u;

// Each invocation copies one word at a time, so neighbouring invocations touch neighbouring memory.
@compute @workgroup_size(WORKGROUP_SIZE)
fn scatter(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let words = arrayLength(&elements);
    let stride = words / arrayLength(&indexes);
    for (var word = id.x; word < words; word += groups.x * WORKGROUP_SIZE) {
        destination[indexes[word / stride] * stride + word % stride] = elements[word];
    }
}
