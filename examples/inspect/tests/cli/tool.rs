//! Starts the binary in a folder of its own.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

/// Two scenes. The second, the default, has a ship with a gun, each a cube.
pub(crate) const SHIP: &str = r#"
    "scene": 1,
    "scenes": [{"nodes": [2]}, {"name": "Harbour", "nodes": [1]}],
    "nodes": [
        {"name": "gun", "mesh": 0, "translation": [0, 1, 3]},
        {"name": "ship", "mesh": 0, "scale": [2, 2, 2], "children": [0]},
        {"name": "buoy"}]"#;

pub(crate) struct Tool(TempDir);

impl Tool {
    /// Writes `model.gltf` with these top-level properties, and a cube as mesh 0.
    pub(crate) fn with_model(properties: &str) -> Self {
        let tool = Self(TempDir::new().unwrap());
        let text = format!(
            r#"{{"asset": {{"version": "2.0"}}, {properties},
            "meshes": [{{"primitives": [{{"attributes": {{"POSITION": 0}}}}]}}],
            "accessors": [{{"type": "VEC3", "min": [-1, -1, -1], "max": [1, 1, 1]}}]}}"#
        );
        fs::write(tool.path("model.gltf"), text).unwrap();
        tool
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// `args` are separated by spaces.
    pub(crate) fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pleach-inspect"));
        command.args(args.split_whitespace()).current_dir(&self.0);
        command
    }

    /// The stdout of a run that must succeed with nothing on stderr.
    #[track_caller]
    pub(crate) fn stdout(&self, args: &str) -> String {
        let output = self.command(args).output().unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{args}: {output:?}"
        );
        String::from_utf8(output.stdout).unwrap()
    }

    /// The stderr of a run that must fail with status 1.
    #[track_caller]
    pub(crate) fn stderr(&self, args: &str) -> String {
        let output = self.command(args).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{args}: {output:?}");
        String::from_utf8(output.stderr).unwrap()
    }
}

/// The rest of the line that starts with `title`.
#[track_caller]
pub(crate) fn field<'a>(report: &'a str, title: &str) -> &'a str {
    let value = report.lines().find_map(|line| line.strip_prefix(title));
    value
        .unwrap_or_else(|| panic!("no {title} in:\n{report}"))
        .trim()
}
