// Judges each save in a folder by the .json beside it, which names its source and says where pleach has
// each node. The tests in tests/tests/save/assets write both.
import fs from "node:fs";
import path from "node:path";

import validator from "gltf-validator";
import { AnimationMixer, LoopOnce, Matrix4, Quaternion } from "three";

import { digest, fetchFrom, load } from "./load-in-three.mjs";

// As a share of a matrix's size. pleach computes in f32, and three.js in f64.
const TOLERANCE = 1e-4;

/** The kinds of error that the validator finds, each with the part of the file that has it. */
async function validatorErrors(file, bytes = fs.readFileSync(file)) {
  const ERROR = 0;
  const externalResourceFunction = async (uri) => new Uint8Array(fetchFrom(file, uri));
  const { issues } = await validator.validateBytes(new Uint8Array(bytes), { maxIssues: 0, externalResourceFunction });
  const errors = issues.messages.filter((issue) => issue.severity === ERROR);
  // These are numbered afresh in a save.
  const place = (pointer = "") => pointer.replace(/\/(nodes|skins|animations|channels)\/\d+/g, "/$1/N");
  return new Set(errors.map((error) => `${error.code} at ${place(error.pointer)}`));
}

/** The object of a node, and those that three.js has added below it for its primitives. */
function ownObjects(object) {
  const parts = object.children.filter((child) => child.userData.nodeIndex === undefined);
  return [object, ...parts.flatMap(ownObjects)];
}

const digests = new WeakMap();

function digestOnce(attribute) {
  if (!attribute) return null;
  if (!digests.has(attribute)) digests.set(attribute, digest(attribute.array));
  return digests.get(attribute);
}

/** What a node draws, sees with and shines with, as text. */
function assetsOf(object) {
  const describe = ({ type, geometry, material, instanceMatrix, fov, intensity }) => {
    if (!geometry) return fov || intensity ? [[type, fov, intensity]] : [];
    const attributes = Object.keys(geometry.attributes).sort().map((name) => geometry.attributes[name]);
    const arrays = [geometry.index, instanceMatrix, ...attributes];
    const images = Object.values(material).flatMap((value) => value?.userData?.image ?? []);
    return [[type, arrays.map(digestOnce), material.name, material.color, images]];
  };
  return JSON.stringify(ownObjects(object).flatMap(describe));
}

/** `reach` is the length by which translations are judged. */
function isClose(found, right, reach) {
  const size = Math.max(...[0, 1, 2, 4, 5, 6, 8, 9, 10].map((at) => Math.abs(right[at])));
  return right.every((n, at) => Math.abs(found[at] - n) <= TOLERANCE * (at < 12 ? size : reach));
}

/** The greatest side of the box of all the nodes' places. */
function extent(nodes) {
  const sides = [12, 13, 14].map((at) => {
    const places = nodes.map((node) => node.world[at]);
    return Math.max(...places) - Math.min(...places);
  });
  return Math.max(1, ...sides);
}

function* faultsOfPose(objects, nodes, checksPalettes) {
  const reach = extent(Object.values(nodes));
  for (const [id, { world, palette, weights }] of Object.entries(nodes)) {
    const object = objects.get(id);
    if (!isClose(object.matrixWorld.elements, world, reach)) {
      yield `node ${id} is at ${object.matrixWorld.elements}, and for pleach at ${world}`;
    }
    for (const { skeleton, morphTargetInfluences = [] } of ownObjects(object)) {
      if (morphTargetInfluences.some((n, target) => !(Math.abs(n - weights[target]) <= TOLERANCE))) {
        yield `node ${id} has the morph weights ${morphTargetInfluences}, and for pleach ${weights}`;
      }
      for (const [joint, bone] of (skeleton?.bones ?? []).entries()) {
        if (!checksPalettes(bone)) continue;
        // A joint need not be in the scene.
        bone.updateWorldMatrix(true, false);
        const { elements } = new Matrix4().multiplyMatrices(bone.matrixWorld, skeleton.boneInverses[joint]);
        if (!palette[joint] || !isClose(elements, palette[joint], reach)) {
          yield `joint ${joint} of node ${id} is at ${elements}, and for pleach at ${palette[joint]}`;
        }
      }
    }
  }
}

/** pleach normalises the keys of a rotation, and three.js does not. Some files have only three digits. */
function normalizeRotations(track) {
  if (track.ValueTypeName !== "quaternion" || track.getValueSize() !== 4) return;
  for (let at = 0; at < track.values.length; at += 4) {
    new Quaternion().fromArray(track.values, at).normalize().toArray(track.values, at);
  }
}

async function* faultsInThree(file, bytes, facts) {
  const [saved, source] = [await load(file, bytes), await load(facts.source)];
  // The loader joins a node to its children only on request, if it is outside the scene.
  await saved.parser.getDependencies("node");
  const idOf = (object) => saved.parser.json.nodes?.[object.userData.nodeIndex]?.extensions?.PLEACH_scene?.id;
  const objects = new Map();
  saved.scene.traverse((object) => idOf(object) !== undefined && objects.set(`${idOf(object)}`, object));
  const [found, right] = [[...objects.keys()], Object.keys(facts.rest)].map((ids) => ids.sort().join());
  if (found !== right) return yield `it shows the nodes ${found}, and pleach ${right}`;

  for (const [id, { original }] of Object.entries(facts.rest)) {
    const right = original === null ? "[]" : assetsOf(await source.parser.getDependency("node", original));
    const found = assetsOf(objects.get(id));
    if (found !== right) yield `node ${id} has ${found}, and in the source ${right}`;
  }
  saved.scene.updateMatrixWorld(true);
  yield* faultsOfPose(objects, facts.rest, () => true);

  if (facts.posed) {
    saved.animations[0].tracks.forEach(normalizeRotations);
    const mixer = new AnimationMixer(saved.scene);
    const action = mixer.clipAction(saved.animations[0]).setLoop(LoopOnce);
    action.clampWhenFinished = true;
    action.play();
    mixer.update(facts.time);
    saved.scene.updateMatrixWorld(true);
    // What stands in for a dead joint is right only at rest, and three.js animates none outside the scene.
    const faults = faultsOfPose(objects, facts.posed, (bone) => objects.has(`${idOf(bone)}`));
    for (const fault of faults) yield `when animated, ${fault}`;
  }
}

const sourceErrors = new Map();

async function faultsOf(file, bytes = fs.readFileSync(file)) {
  const facts = JSON.parse(fs.readFileSync(`${file}.json`));
  if (!sourceErrors.has(facts.source)) sourceErrors.set(facts.source, await validatorErrors(facts.source));
  const errors = [...(await validatorErrors(file, bytes))];
  const faults = errors.filter((error) => !sourceErrors.get(facts.source).has(error));
  try {
    for await (const fault of faultsInThree(file, bytes, facts)) faults.push(fault);
  } catch (error) {
    faults.push(`three.js fails: ${error.stack}`);
  }
  return faults;
}

/** Shows that the checks can fail, by spoiling a sound save in one way after another. */
async function checkChecks(file) {
  const named = (json, name) => json.nodes.find((node) => node.name === name);
  const spoilers = [
    ["ROTATION_NON_UNIT", (json) => (named(json, "lamp").rotation = [0, 0, 0, 0.5])],
    ["is at", (json) => (named(json, "crate").translation = [0.01, 0, 0])],
    ["in the source", (json) => delete named(json, "crate").mesh],
    ["joint 0", (json) => (named(json, "body2").skin = named(json, "body").skin)],
  ];
  for (const [words, spoil] of spoilers) {
    const json = JSON.parse(fs.readFileSync(file));
    spoil(json);
    const faults = await faultsOf(file, Buffer.from(JSON.stringify(json)));
    if (!faults.some((fault) => fault.includes(words))) throw new Error(`no fault says "${words}"`);
  }
}

// three.js warns of each extension that it does not know.
console.warn = () => {};

// Until the last file has passed.
process.exitCode = 1;
const folder = process.argv[2];
await checkChecks(path.join(folder, "cloned-rig.gltf"));
const files = fs.readdirSync(folder).filter((name) => /\.(gltf|glb)$/.test(name));
let failures = 0;
for (const name of files) {
  const faults = await faultsOf(path.join(folder, name));
  faults.slice(0, 5).forEach((fault) => console.log(`${name}: ${fault.slice(0, 1000)}`));
  failures += faults.length > 0;
}
console.log(`files: ${files.length}, with faults: ${failures}`);
process.exitCode = failures === 0 ? 0 : 1;
