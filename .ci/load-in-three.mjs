// Loads a glTF file with three.js's own loader, outside a browser.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

import draco3d from "draco3d";
import { BufferAttribute, BufferGeometry, Texture } from "three";
import { MeshoptDecoder } from "three/addons/libs/meshopt_decoder.module.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

const draco = await draco3d.createDecoderModule();

/** A short hash of a typed array. */
export function digest(array) {
  return createHash("sha1").update(array).digest("hex").slice(0, 12);
}

/** The bytes at a URI of the model at `file`. */
export function fetchFrom(file, uri) {
  if (uri.startsWith("data:")) return Buffer.from(uri.slice(uri.indexOf(",") + 1), "base64");
  return fs.readFileSync(path.join(path.dirname(file), decodeURIComponent(uri)));
}

const toArrayBuffer = (bytes) => new Uint8Array(bytes).buffer;

// three.js decodes Draco in a web worker, which Node lacks.
const dracoLoader = {
  preload() {},
  decodeDracoFile(bytes, onLoad, attributeIds) {
    const [decoder, mesh, geometry] = [new draco.Decoder(), new draco.Mesh(), new BufferGeometry()];
    const status = decoder.DecodeArrayToMesh(new Int8Array(bytes), bytes.byteLength, mesh);
    if (!status.ok()) throw new Error(status.error_msg());
    for (const [name, id] of Object.entries(attributeIds)) {
      const attribute = decoder.GetAttributeByUniqueId(mesh, id);
      const count = mesh.num_points() * attribute.num_components();
      const pointer = draco._malloc(4 * count);
      decoder.GetAttributeDataArrayForAllPoints(mesh, attribute, draco.DT_FLOAT32, 4 * count, pointer);
      const values = new Float32Array(draco.HEAPF32.buffer, pointer, count).slice();
      geometry.setAttribute(name, new BufferAttribute(values, attribute.num_components()));
      draco._free(pointer);
    }
    [mesh, decoder].forEach((object) => draco.destroy(object));
    onLoad(geometry);
  },
};

/** Reads files from disk, and names each texture by a hash of its image in place of decoding that. */
function withoutBrowser(parser, file) {
  const { json } = parser;
  const loadChunk = parser.loadBuffer.bind(parser);
  parser.loadBuffer = async (index) => {
    const { uri } = json.buffers[index];
    return uri === undefined ? loadChunk(index) : toArrayBuffer(fetchFrom(file, uri));
  };
  parser.loadImageSource = async (index) => {
    const { uri, bufferView } = json.images[index];
    const texture = new Texture();
    try {
      const bytes = uri ? fetchFrom(file, uri) : await parser.getDependency("bufferView", bufferView);
      texture.userData.image = digest(new Uint8Array(bytes));
    } catch (error) {
      if (error.code !== "ENOENT") throw error;
      texture.userData.image = `missing ${uri}`;
    }
    return texture;
  };
  json.nodes?.forEach((node, index) => (node.extras = { nodeIndex: index }));
  return { name: "without_browser" };
}

/** The loader's result. The object of each node has the node's index as `userData.nodeIndex`. */
export function load(file, bytes = fs.readFileSync(file)) {
  const loader = new GLTFLoader().setDRACOLoader(dracoLoader).setMeshoptDecoder(MeshoptDecoder);
  return loader.register((parser) => withoutBrowser(parser, file)).parseAsync(toArrayBuffer(bytes), "");
}
