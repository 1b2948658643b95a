//! PNG and JPEG images, and their mipmaps.

use std::array;
use std::io::Cursor;
use std::iter::successors;

use anyhow::{Context, Result, bail};
use gltf::json;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;

use super::file::File;
use crate::{Picture, Size};

/// A picture, and then each half of the last, down to one pixel.
#[derive(Debug)]
pub(crate) struct Image {
    pub(crate) mipmaps: Vec<Picture>,
}

impl Image {
    pub(super) fn read(file: &File, index: usize) -> Result<Self> {
        let image: json::Image = file.item("images", index)?;
        let bytes = match (image.buffer_view, image.uri) {
            (Some(view), _) => file.view(view.value())?.bytes.to_vec(),
            (None, Some(uri)) => file.fetch(&uri)?,
            (None, None) => bail!("images[{index}] has no data"),
        };
        let picture = match bytes[..] {
            [0x89, b'P', b'N', b'G', ..] => decode_png(file, &bytes),
            [0xff, 0xd8, ..] => decode_jpeg(file, &bytes),
            _ => bail!("images[{index}] is neither PNG nor JPEG"),
        };
        Ok(Self::new(
            picture.with_context(|| format!("images[{index}]"))?,
        ))
    }

    /// It changes no colour that it is multiplied with.
    pub(crate) fn white() -> Self {
        Self::new(from_samples(1, 1, &[255]))
    }

    fn new(picture: Picture) -> Self {
        Self {
            mipmaps: successors(Some(picture), halved).collect(),
        }
    }
}

fn decode_png(file: &File, bytes: &[u8]) -> Result<Picture> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info()?;
    let (width, height) = reader.info().size();
    file.reserve::<[u8; 4]>(width as usize * height as usize)?;
    let mut samples = vec![0; reader.output_buffer_size().context("it is too large")?];
    reader.next_frame(&mut samples)?;
    Ok(from_samples(width, height, &samples))
}

fn decode_jpeg(file: &File, bytes: &[u8]) -> Result<Picture> {
    let mut decoder = JpegDecoder::new(ZCursor::new(bytes));
    decoder.decode_headers()?;
    let size = decoder.dimensions().filter(|(x, y)| x * y > 0);
    let (width, height) = size.context("it has no pixels")?;
    file.reserve::<[u8; 4]>(width * height)?;
    let samples = decoder.decode()?;
    Ok(from_samples(width as u32, height as u32, &samples))
}

/// Takes grey or RGB, with or without alpha.
fn from_samples(width: u32, height: u32, samples: &[u8]) -> Picture {
    let channels = samples.len() / (width as usize * height as usize);
    let pixels = samples.chunks(channels).map(|pixel| match *pixel {
        [grey] => [grey, grey, grey, 255],
        [grey, alpha] => [grey, grey, grey, alpha],
        [red, green, blue] => [red, green, blue, 255],
        _ => array::from_fn(|channel| pixel[channel]),
    });
    Picture {
        size: Size { width, height },
        pixels: pixels.collect(),
    }
}

fn halved(picture: &Picture) -> Option<Picture> {
    let Size { width, height } = picture.size;
    let size = Size {
        width: (width / 2).max(1),
        height: (height / 2).max(1),
    };
    let at = |x: u32, y: u32| {
        picture.pixels[(y.min(height - 1) * width + x.min(width - 1)) as usize].map(u16::from)
    };
    let mean = |pixel: u32| {
        let (x, y) = (pixel % size.width * 2, pixel / size.width * 2);
        let [a, b, c, d] = [at(x, y), at(x + 1, y), at(x, y + 1), at(x + 1, y + 1)];
        array::from_fn(|i| ((a[i] + b[i] + c[i] + d[i] + 2) / 4) as u8)
    };
    (size != picture.size).then(|| Picture {
        size,
        pixels: (0..size.width * size.height).map(mean).collect(),
    })
}
