//! Pictures of Julia sets.

use http::Method;

use super::About;
use crate::{
    Seller,
    call::{Arguments, Handler},
    reply::{Content, Reply},
    route::{Param, Route},
};

const PNG: &str = "image/png";
const SIDE_USUAL: i64 = 200;
const SIDE_MAX: i64 = 1024;
const CONSTANT_USUAL: (f64, f64) = (-0.8, 0.156);
/// Also the darkest colour's place in the palette.
const STEPS_MAX: u8 = 63;

pub(super) fn fractal() -> Route {
    About {
        name: "Fractal image",
        description: "Draws a picture of a Julia set as a PNG image.",
        tags: &["image", "picture", "png", "fractal"],
        params: vec![
            Param::optional("width", "In pixels, up to 1024; 200 if left out", SIDE_USUAL),
            Param::optional("height", "In pixels, up to 1024; 200 if left out", SIDE_USUAL),
            Param::optional("real", "The real part of the set's constant", CONSTANT_USUAL.0),
            Param::optional("imaginary", "Its imaginary part", CONSTANT_USUAL.1),
        ],
    }
    .handle(Method::GET, "/v1/images/fractal", Handler { media_type: PNG, respond })
}

fn respond(_: &Seller, given: &Arguments) -> Result<Reply, String> {
    let side = |name| given.integer_or(name, 1, SIDE_MAX, SIDE_USUAL);
    let part =
        |name, usual| if given.has(name) { given.number(name, -2.0, 2.0) } else { Ok(usual) };
    let constant = (part("real", CONSTANT_USUAL.0)?, part("imaginary", CONSTANT_USUAL.1)?);
    draw(side("width")? as u32, side("height")? as u32, constant).map(Reply::ok)
}

pub(crate) fn usual_picture() -> Result<Content, String> {
    draw(SIDE_USUAL as u32, SIDE_USUAL as u32, CONSTANT_USUAL)
}

fn draw(width: u32, height: u32, constant: (f64, f64)) -> Result<Content, String> {
    let scale = 3.2 / f64::from(width.max(height));
    let place = |pixel: u32, side: u32| (f64::from(pixel) - f64::from(side) / 2.0) * scale;
    let mut pixels = Vec::new();
    for row in 0..height {
        for column in 0..width {
            pixels.push(steps_to_escape((place(column, width), place(row, height)), constant));
        }
    }
    let png = encode(width, height, &pixels).map_err(|error| error.to_string())?;
    Ok(Content::Binary(PNG.to_owned(), png.into()))
}

fn steps_to_escape((mut x, mut y): (f64, f64), constant: (f64, f64)) -> u8 {
    let mut steps = 0;
    while steps < STEPS_MAX && x * x + y * y < 4.0 {
        (x, y) = (x * x - y * y + constant.0, 2.0 * x * y + constant.1);
        steps += 1;
    }
    steps
}

fn encode(width: u32, height: u32, pixels: &[u8]) -> Result<Vec<u8>, png::EncodingError> {
    let colour = |steps: u8| [255 - steps * 4, 255 - steps * 3, 255 - steps * 2];
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(Vec::from_iter((0..=STEPS_MAX).flat_map(colour)));
    // A byte a pixel, so that the file's size follows from the picture's.
    encoder.set_compression(png::Compression::NoCompression);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()?;
    Ok(file)
}
