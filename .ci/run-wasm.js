// Runs a Rust test binary that was built for wasm32-unknown-unknown. That target can print nothing
// and takes no arguments, so all its tests run. The first failure traps, and the stack names it.
const fs = require("fs");
const path = require("path");

Error.stackTraceLimit = 40;

const file = process.argv[2];
const instance = new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(file)));
process.exitCode = instance.exports.main(0, 0);
console.log(`${path.basename(file)}: ${process.exitCode === 0 ? "ok" : "FAILED"}`);
