//! An RGB image that embedded-graphics can draw on.

use std::convert::Infallible;

use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;

pub(super) struct Canvas {
    size: Size,
    pixels: Vec<[u8; 3]>,
}

impl Canvas {
    pub(super) fn new(size: Size, colour: Rgb888) -> Self {
        Self {
            size,
            pixels: vec![channels(colour); (size.width * size.height) as usize],
        }
    }

    /// Does nothing outside the image.
    pub(super) fn blend(&mut self, at: Point, colour: Rgb888, opacity: f32) {
        if !self.bounding_box().contains(at) {
            return;
        }
        let pixel = &mut self.pixels[at.y as usize * self.size.width as usize + at.x as usize];
        for (under, over) in pixel.iter_mut().zip(channels(colour)) {
            *under =
                (f32::from(*under) * (1.0 - opacity) + f32::from(over) * opacity).round() as u8;
        }
    }

    pub(super) fn to_png(&self) -> Result<Vec<u8>, png::EncodingError> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.size.width, self.size.height);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        writer.finish()?;
        Ok(file)
    }
}

fn channels(colour: Rgb888) -> [u8; 3] {
    [colour.r(), colour.g(), colour.b()]
}

impl OriginDimensions for Canvas {
    fn size(&self) -> Size {
        self.size
    }
}

impl DrawTarget for Canvas {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I>(&mut self, pixels: I) -> Result<(), Infallible>
    where
        I: IntoIterator<Item = Pixel<Rgb888>>,
    {
        for Pixel(at, colour) in pixels {
            self.blend(at, colour, 1.0);
        }
        Ok(())
    }
}
