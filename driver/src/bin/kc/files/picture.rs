//! PNG and JPEG pictures as arrays of shape `[height, width]` or `[height, width, channels]`.

use std::io::{Seek, Write};
use std::path::Path;

use image::{ColorType, DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use kc::{Array, Number, Scalar};

use super::Cause;

/// What the parameter asks of a picture. Whatever it leaves open stays as in the file.
#[derive(Clone, Copy)]
pub struct Wanted {
    /// 1 to 4, or 0 for grey with no axis of channels.
    pub channels: Option<usize>,
    pub eight_bits: bool,
}

pub fn is_named_like_one(path: &Path) -> bool {
    ImageFormat::from_path(path).is_ok()
}

fn color_type(channels: usize, number: Number) -> ColorType {
    use ColorType::*;
    [[L8, L16], [La8, La16], [Rgb8, Rgb16], [Rgba8, Rgba16]][channels.max(1) - 1]
        [usize::from(number == Number::U16)]
}

pub fn read(path: &Path, wanted: Wanted) -> Result<Array, Cause> {
    let mut decoder = ImageReader::open(path)?.with_guessed_format()?.into_decoder()?;
    let orientation = decoder.orientation()?;
    let mut stored = DynamicImage::from_decoder(decoder)?;
    stored.apply_orientation(orientation);
    let color = stored.color();
    let channels =
        wanted.channels.unwrap_or(if color.channel_count() == 1 { 0 } else { color.channel_count().into() });
    let number = if wanted.eight_bits || color.bytes_per_pixel() == color.channel_count() {
        Number::U8
    } else {
        Number::U16
    };
    let converted: DynamicImage = match color_type(channels, number) {
        ColorType::L8 => stored.into_luma8().into(),
        ColorType::La8 => stored.into_luma_alpha8().into(),
        ColorType::Rgb8 => stored.into_rgb8().into(),
        ColorType::Rgba8 => stored.into_rgba8().into(),
        ColorType::L16 => stored.into_luma16().into(),
        ColorType::La16 => stored.into_luma_alpha16().into(),
        ColorType::Rgb16 => stored.into_rgb16().into(),
        _ => stored.into_rgba16().into(),
    };
    let shape = [converted.height() as usize, converted.width() as usize, channels];
    let mut array =
        Array::zeros(number, &shape[..2 + channels.min(1)]).map_err(|_| "it does not fit in memory")?;
    array.bytes_mut().copy_from_slice(converted.as_bytes());
    Ok(array)
}

pub fn write(
    file: &mut (impl Write + Seek),
    path: &Path,
    array: &Array,
    keep_levels: bool,
) -> Result<(), Cause> {
    let (height, width, channels) = match *array.shape() {
        [height, width] => (height, width, 1),
        [height, width, channels @ 1..=4] => (height, width, channels),
        ref shape => {
            return Err(format!(
                "a picture has two axes, or a third of 1 to 4 channels, not shape {shape:?}"
            )
            .into());
        }
    };
    let rescaled;
    let levels = if matches!(array.number(), Number::U8 | Number::U16) {
        array
    } else {
        rescaled = brightness(array, keep_levels)?;
        &rescaled
    };
    let (color, format) = (color_type(channels, levels.number()), ImageFormat::from_path(path)?);
    Ok(image::write_buffer_with_format(
        file,
        levels.bytes(),
        width.try_into()?,
        height.try_into()?,
        color,
        format,
    )?)
}

/// Stretches the finite values from black to white, unless they are levels already and within range.
fn brightness(array: &Array, keep_levels: bool) -> Result<Array, Cause> {
    let (mut low, mut high) = (f64::MAX, f64::MIN);
    match array.range().0.map(|ends| ends.map(Scalar::as_f64)) {
        Some(ends) if ends.iter().all(|end| end.is_finite()) => [low, high] = ends,
        _ => array.iter().map(Scalar::as_f64).filter(|it| it.is_finite()).for_each(|value| {
            (low, high) = (low.min(value), high.max(value));
        }),
    }
    let (low, high) = if keep_levels && low > -0.5 && high < 255.5 { (0.0, 255.0) } else { (low, high) };
    let mut levels = Array::zeros(Number::U8, array.shape()).map_err(|_| "it does not fit in memory")?;
    array.for_each_run(|start, run| {
        for (level, value) in levels.bytes_mut()[start..].iter_mut().zip(run) {
            *level = ((value - low) / (high - low) * 255.0 + 0.5) as u8;
        }
    });
    Ok(levels)
}
