// Prints the errors that the Khronos validator finds in the files given, and fails if there is one.
const fs = require("fs");
const { validateBytes } = require("gltf-validator");

const ERROR = 0;

async function main(paths) {
  let errors = 0;
  for (const path of paths) {
    const { issues } = await validateBytes(new Uint8Array(fs.readFileSync(path)), { maxIssues: 0 });
    errors += issues.numErrors;
    for (const issue of issues.messages.filter((issue) => issue.severity === ERROR)) {
      console.log(`${path}: ${issue.pointer ?? ""}: ${issue.code}: ${issue.message}`);
    }
  }
  console.log(`files: ${paths.length}, errors: ${errors}`);
  return errors === 0;
}

// Until the last file has passed.
process.exitCode = 1;
main(process.argv.slice(2)).then((passed) => (process.exitCode = passed ? 0 : 1));
