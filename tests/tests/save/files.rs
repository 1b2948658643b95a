//! Saving to the file system.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use pleach::gltf::{Error, Saver};

use crate::support::{Uncoded, load, one_node};

fn empty_folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("save")
        .join(name);
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

fn count(folder: &Path) -> usize {
    fs::read_dir(folder).unwrap().count()
}

#[test]
fn the_name_chooses_the_form() {
    let folder = empty_folder("forms");
    for (name, start) in [
        ("a.gltf", "{"),
        ("b.glb", "glTF"),
        ("c.GLB", "glTF"),
        ("d", "{"),
    ] {
        fs::write(folder.join(name), "old".repeat(1000)).unwrap();
        Saver::new().save(&one_node().0, folder.join(name)).unwrap();
        let file = fs::read(folder.join(name)).unwrap();
        assert!(file.starts_with(start.as_bytes()), "{name}");
        assert_eq!(load(&file).len(), 1);
    }
    assert_eq!(count(&folder), 4);
}

#[test]
fn a_failed_save_leaves_the_old_file_and_nothing_else() {
    let folder = empty_folder("failure");
    let (mut scene, mut last) = one_node();
    // Enough for some to reach the disk before the error.
    for _ in 0..5000 {
        last = scene.spawn(None).unwrap();
    }
    scene.insert_component(last, Uncoded).unwrap();
    fs::write(folder.join("old.glb"), "old").unwrap();
    for name in ["old.glb", "new.gltf"] {
        let error = Saver::new().save(&scene, folder.join(name)).unwrap_err();
        assert!(matches!(error, Error::NoCodec { .. }), "{error}");
    }
    assert_eq!(fs::read(folder.join("old.glb")).unwrap(), b"old");
    assert_eq!(count(&folder), 1);
}

#[test]
fn a_read_only_file_is_an_error_and_stays_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("locked.gltf");
    fs::write(&path, "old").unwrap();
    let mut permissions = path.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions.clone()).unwrap();

    let error = Saver::new().save(&one_node().0, &path).unwrap_err();
    assert!(
        matches!(&error, Error::Io(cause) if cause.kind() == ErrorKind::PermissionDenied),
        "{error}"
    );
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(path.metadata().unwrap().permissions(), permissions);
    assert_eq!(count(folder.path()), 1);
}

#[test]
fn a_folder_or_a_path_into_none_is_an_error() {
    let folder = empty_folder("places");
    fs::create_dir(folder.join("inner")).unwrap();
    for name in ["inner", "absent/scene.gltf"] {
        let error = Saver::new()
            .save(&one_node().0, folder.join(name))
            .unwrap_err();
        assert!(matches!(error, Error::Io(_)), "{error}");
    }
    assert_eq!(count(&folder), 1);
}

#[cfg(unix)]
#[test]
fn a_link_stays_and_its_file_keeps_its_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = empty_folder("links");
    let [link, real, first, second] = ["link", "real", "first", "second"].map(|n| folder.join(n));
    symlink("real", &link).unwrap();
    // The first save goes through a link to a file that is not there yet.
    Saver::new().save(&pleach::Scene::new(), &link).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    Saver::new().save(&one_node().0, &link).unwrap();
    assert!(link.is_symlink());
    assert_eq!(load(&fs::read(&real).unwrap()).len(), 1);
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);

    symlink(&first, &second).unwrap();
    symlink(&second, &first).unwrap();
    assert!(Saver::new().save(&one_node().0, &first).is_err());
    assert_eq!(count(&folder), 4);
}
