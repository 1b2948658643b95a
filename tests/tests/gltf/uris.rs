//! Where buffers come from.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use pleach::gltf::{Document, Error, Importer, Reader};
use serde_json::json;
use tempfile::TempDir;

use crate::errors::assert_refused;
use crate::model::{Model, U8, full_reader};

const BYTES: [u8; 12] = [0, 0, 0, 1, 0, 0, 0, 255, 0, 0, 0, 0];

/// A .gltf whose triangle is in [`BYTES`].
fn naming(uri: &str) -> String {
    let mut model = Model::of(U8, &[[0, 0, 0], [1, 0, 0], [0, 255, 0]]);
    model.set("images", json!([{"uri": "absent.png"}]));
    model.set("buffers/0/uri", uri).json.to_string()
}

#[track_caller]
fn assert_has_the_triangle(document: Result<Document, Error>) {
    let (scene, _) = Importer::new(&document.unwrap()).load().unwrap();
    let triangles = scene.geometry_triangles(scene.geometries().next().unwrap());
    assert_eq!(
        triangles.unwrap().unwrap().vertices()[1..],
        [[1.0, 0.0, 0.0], [0.0, 255.0, 0.0]]
    );
}

/// A model's folder, with `secret.bin` and `model2/secret.bin` outside it.
struct Disk(TempDir);

impl Disk {
    fn new() -> Self {
        let disk = Self(TempDir::new().unwrap());
        for name in ["secret.bin", "model2/secret.bin", "model/sub/a.bin"] {
            disk.write(name, &BYTES);
        }
        disk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn open(&self, uri: &str) -> Result<Document, Error> {
        self.write("model/text.glb", naming(uri).as_bytes());
        full_reader().open(self.path("model/text.glb"))
    }

    #[track_caller]
    fn assert_unavailable(&self, named: &str, kind: ErrorKind) {
        let Err(Error::Unavailable {
            place, uri, cause, ..
        }) = self.open(named)
        else {
            panic!("{named}: {:?}", self.open(named));
        };
        assert_eq!(
            (&*place, &*uri, cause.kind()),
            ("buffers[0].uri", named, kind)
        );
    }
}

#[test]
fn names_may_be_percent_encoded_or_not() {
    let disk = Disk::new();
    for name in ["a b+c.bin", "é❤.bin", "100%25.bin"] {
        disk.write(&format!("model/{name}"), &BYTES);
    }
    for uri in [
        "a b+c.bin",
        "a%20b+c.bin",
        "é❤.bin",
        "%C3%a9%E2%9D%A4.bin",
        "100%2525.bin",
        "100%25.bin",
        "./sub/../sub/a.bin",
        "sub\\a.bin",
    ] {
        assert_has_the_triangle(disk.open(uri));
        assert!(disk.open(uri).unwrap().buffer_uris().eq([uri]));
    }
}

#[test]
fn data_uris_need_no_resolver() {
    for uri in [
        "data:application/octet-stream;base64,AAAAAQAAAP8AAAAA",
        "DATA:application/gltf-buffer;BASE64,AAAAAQAAAP8AAAAAAA%3D%3D",
        "data:;base64,AAAAAQAAAP8AAAAAAA",
        "data:,%00%00%00%01%00%00%00%ff%00%00%00%00",
    ] {
        let document = full_reader().read_slice(naming(uri).as_bytes());
        assert_eq!(document.as_ref().unwrap().buffer_uris().count(), 0);
        assert_has_the_triangle(document);
    }
    assert_refused(naming("data:;base64"), "buffers[0].uri", "comma");
    assert_refused(naming("data:;base64,A!AA"), "buffers[0].uri", "damaged");
    assert_refused(
        naming("data:;base64,AAAA"),
        "buffers[0]",
        "3 of its 12 bytes",
    );
}

#[test]
fn line_breaks_and_surrounding_spaces_are_no_part_of_a_uri() {
    let disk = Disk::new();
    for uri in ["sub/a.bin ", "\u{1} sub/a.bin\0", "su\tb/a.\r\nbin"] {
        assert_has_the_triangle(disk.open(uri));
        assert!(disk.open(uri).unwrap().buffer_uris().eq(["sub/a.bin"]));
    }
    for uri in [
        " data:;base64,AAAAAQAAAP8AAAAA",
        "da\nta:;base\t64,AAAAAQAA\r\nAP8AAAAA",
    ] {
        assert_has_the_triangle(disk.open(uri));
        assert_eq!(disk.open(uri).unwrap().buffer_uris().count(), 0);
    }
    let error = disk.open(" .\n./secret.bin").unwrap_err();
    assert!(error.to_string().contains("leads out"), "{error}");
}

#[test]
fn a_resolver_is_asked_only_for_what_is_needed() {
    let (file, mut asked) = (naming("pack://a%20b"), Vec::new());
    for triangles in [false, true] {
        let resolver = |uri: &str, length: usize| {
            asked.push((triangles, uri.to_owned(), length));
            Ok(BYTES.to_vec())
        };
        Reader::new()
            .with_triangles(triangles)
            .with_resolver(resolver)
            .read_slice(file.as_bytes())
            .unwrap();
    }
    assert_eq!(asked, [(true, "pack://a%20b".to_owned(), 12)]);
    let error = full_reader().read_slice(file.as_bytes()).unwrap_err();
    assert!(error.to_string().contains("no resolver"), "{error}");
}

#[test]
fn the_folder_refuses_urls_and_paths_that_lead_out() {
    let disk = Disk::new();
    let absolute = disk.path("secret.bin").display().to_string();
    for uri in [
        "../secret.bin",
        "../absent.bin",
        "sub/../../secret.bin",
        "%2e%2e%2fsecret.bin",
        "..\\secret.bin",
        "../model2/secret.bin",
        &absolute,
        &absolute.replace('/', "%2F"),
        &format!("file://{absolute}"),
        "C:\\secret.bin",
        "https://example.invalid/a.bin",
        "//example.invalid/a.bin",
        "sub",
        "",
    ] {
        disk.assert_unavailable(uri, ErrorKind::PermissionDenied);
    }
    disk.assert_unavailable("absent.bin", ErrorKind::NotFound);
    disk.write("model/short.bin", &BYTES[..5]);
    let error = disk.open("short.bin").unwrap_err();
    assert_eq!(
        error.to_string(),
        "buffers[0]: it is cut short: it has 5 of its 12 bytes"
    );
}

#[cfg(unix)]
#[test]
fn links_are_followed_only_within_the_folder() {
    let disk = Disk::new();
    for (name, target) in [
        ("in", "sub/a.bin"),
        ("out", "../secret.bin"),
        ("beside", "../model2"),
    ] {
        std::os::unix::fs::symlink(target, disk.path("model").join(name)).unwrap();
    }
    assert_has_the_triangle(disk.open("in"));
    disk.assert_unavailable("out", ErrorKind::PermissionDenied);
    disk.assert_unavailable("beside/secret.bin", ErrorKind::PermissionDenied);
}
