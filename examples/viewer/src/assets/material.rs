//! The base colour of a material.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use gltf::json::extensions::texture::TextureTransform;
use gltf::json::material::AlphaMode;
use gltf::json::validation::Checked;
use gltf::json::{self, texture};

use super::file::File;
use super::image::Image;

#[derive(Clone, Debug)]
pub(crate) struct Material {
    /// In linear light, with alpha.
    pub(crate) colour: [f32; 4],
    pub(crate) texture: Option<Texture>,
    pub(crate) alpha: Alpha,
    pub(crate) is_double_sided: bool,
}

/// What a material's alpha does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Alpha {
    Ignore,
    /// Nothing is drawn where it is less than this.
    Cut(f32),
    Blend,
}

#[derive(Clone, Debug)]
pub(crate) struct Texture {
    pub(crate) image: Arc<Image>,
    pub(crate) sampler: texture::Sampler,
    /// Which of a primitive's sets of coordinates it takes.
    pub(super) set: u32,
    transform: TextureTransform,
}

impl Texture {
    /// Applies `KHR_texture_transform`.
    pub(super) fn place(&self, [u, v]: [f32; 2]) -> [f32; 2] {
        let (offset, scale) = (self.transform.offset.0, self.transform.scale.0);
        let (sin, cos) = self.transform.rotation.0.sin_cos();
        let (u, v) = (u * scale[0], v * scale[1]);
        [offset[0] + cos * u + sin * v, offset[1] + cos * v - sin * u]
    }
}

/// The materials and images that have been read, by their indexes in the file.
#[derive(Default)]
pub(super) struct Materials {
    materials: HashMap<Option<usize>, Material>,
    images: HashMap<usize, Result<Arc<Image>>>,
    /// A set, since many materials may have the same faulty image.
    pub(super) notes: BTreeSet<String>,
}

impl Materials {
    /// `None` is the default material, which also stands in for one that cannot be read.
    pub(super) fn get(&mut self, file: &File, index: Option<usize>) -> Material {
        if !self.materials.contains_key(&index) {
            let material = self.read(file, index);
            self.materials.insert(index, material);
        }
        self.materials[&index].clone()
    }

    fn read(&mut self, file: &File, index: Option<usize>) -> Material {
        let source = index.and_then(|index| {
            self.or_note(file.item("materials", index), "a material is left out")
        });
        let source: json::Material = source.unwrap_or_default();
        let metallic = source.pbr_metallic_roughness;
        let (colour, texture) = match source
            .extensions
            .and_then(|all| all.pbr_specular_glossiness)
        {
            Some(glossy) => (glossy.diffuse_factor.0, glossy.diffuse_texture),
            None => (metallic.base_color_factor.0, metallic.base_color_texture),
        };
        Material {
            colour,
            texture: texture.and_then(|info| {
                let texture = self.texture(file, info);
                self.or_note(texture, "a texture is left out")
            }),
            alpha: match source.alpha_mode {
                Checked::Valid(AlphaMode::Blend) => Alpha::Blend,
                Checked::Valid(AlphaMode::Mask) => {
                    Alpha::Cut(source.alpha_cutoff.unwrap_or_default().0)
                }
                _ => Alpha::Ignore,
            },
            is_double_sided: source.double_sided,
        }
    }

    fn texture(&mut self, file: &File, info: texture::Info) -> Result<Texture> {
        let index = info.index.value();
        let texture: json::Texture = file.item("textures", index)?;
        ensure!(
            !file.json["textures"][index]["source"].is_null(),
            "textures[{index}] has no PNG or JPEG image"
        );
        let source = texture.source.value();
        let image = self.images.entry(source);
        let image = image.or_insert_with(|| Image::read(file, source).map(Arc::new));
        let transform = info.extensions.and_then(|all| all.texture_transform);
        let transform = transform.unwrap_or_default();
        Ok(Texture {
            image: Arc::clone(image.as_ref().map_err(|cause| anyhow!("{cause:#}"))?),
            sampler: match texture.sampler {
                Some(sampler) => file.item("samplers", sampler.value())?,
                None => texture::Sampler::default(),
            },
            set: transform.tex_coord.unwrap_or(info.tex_coord),
            transform,
        })
    }

    fn or_note<T>(&mut self, result: Result<T>, outcome: &str) -> Option<T> {
        let note = |cause| self.notes.insert(format!("{outcome}: {cause:#}"));
        result.map_err(note).ok()
    }
}
