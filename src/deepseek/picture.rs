//! Makes an image fit to be sent: whole, upright, in a format that every server reads, and no larger than is of use.

use std::fs::{self, File};
use std::io::{self, Cursor, Read};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, Pixel, Rgba, RgbaImage};

use super::wire::ImageUrl;

const FORMATS: [ImageFormat; 4] = [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP];
/// In pixels. The server scales every image to fewer than this allows.
const LONGEST_SIDE: u32 = 2048;
/// Every step sends every image again, so a larger one is worth compressing.
const SMALL_BYTES: usize = 1 << 20;
const MOST_BYTES: u64 = 64 << 20;
const MOST_PIXELS: u64 = 120_000_000;
/// Enough to tell the format by.
const SIGNATURE_BYTES: u64 = 16;
const JPEG_QUALITY: u8 = 85;

/// Why an image cannot be sent, worded to follow its name and a colon.
#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    /// The file cannot be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is a folder, a pipe or a device.
    #[error("{}", tr!("it is not a regular file"))]
    NotAFile,
    /// Its content is something else, whatever its name says.
    #[error("{}", tr!("it is not a PNG, JPEG, GIF or WebP image"))]
    NotAnImage,
    /// It is past a limit.
    #[error("{}", tr!("it is too large: an image may have up to 64 MiB and 120 megapixels"))]
    TooLarge,
    /// It cannot be decoded, for this reason.
    #[error("{}", tr!("the image is damaged or incomplete ({cause})", cause = .0))]
    Damaged(String),
}

impl From<image::ImageError> for ImageError {
    fn from(error: image::ImageError) -> Self {
        match error {
            image::ImageError::Limits(_) => Self::TooLarge,
            error => Self::Damaged(error.to_string().trim().into()),
        }
    }
}

impl ImageUrl {
    /// Like [`Self::from_bytes`], for a file.
    pub fn from_file(path: &Path) -> Result<Self, ImageError> {
        Self::from_bytes(&read(path)?)
    }

    /// Fails as [`Self::from_file`] would, without the work of scaling.
    pub(crate) fn check_file(path: &Path) -> Result<(), ImageError> {
        let bytes = read(path)?;
        decode(&bytes, format_of(&bytes)?).map(drop)
    }

    /// Whether data that begins with these bytes is an image.
    pub(crate) fn is_image(start: &[u8]) -> bool {
        format_of(start).is_ok()
    }

    /// Like [`Self::from_bytes`], for an image in base64, as MCP and editors pass it.
    pub fn from_base64(text: &str) -> Result<Self, ImageError> {
        let text: Vec<u8> = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
        Self::from_bytes(&BASE64_STANDARD.decode(text).map_err(|_| ImageError::NotAnImage)?)
    }

    /// Takes a PNG, JPEG, GIF or WebP image. A small PNG or JPEG is kept as it is. Any other is turned upright and
    /// fitted within 2,048 pixels, and of an animation only the first frame is kept.
    ///
    /// The whole image is decoded, so call this where blocking is allowed.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ImageError> {
        let format = format_of(bytes)?;
        let (mut image, orientation) = decode(bytes, format)?;
        let fits = image.width().max(image.height()) <= LONGEST_SIDE;
        let is_small = fits && bytes.len() <= SMALL_BYTES && orientation == Orientation::NoTransforms;
        if is_small && matches!(format, ImageFormat::Png | ImageFormat::Jpeg) {
            return Ok(Self::holding(bytes, format));
        }
        if !fits {
            image = image.thumbnail(LONGEST_SIDE, LONGEST_SIDE);
        }
        image.apply_orientation(orientation);
        let mut encoded = Vec::new();
        // PNG keeps text sharp and transparency as it is, but is several times larger for a photo.
        if format != ImageFormat::Jpeg {
            image.write_to(Cursor::new(&mut encoded), ImageFormat::Png)?;
            if encoded.len() <= SMALL_BYTES {
                return Ok(Self::holding(&encoded, ImageFormat::Png));
            }
            encoded.clear();
        }
        on_white(image).write_with_encoder(JpegEncoder::new_with_quality(&mut encoded, JPEG_QUALITY))?;
        Ok(Self::holding(&encoded, ImageFormat::Jpeg))
    }

    fn holding(bytes: &[u8], format: ImageFormat) -> Self {
        Self { url: format!("data:{};base64,{}", format.to_mime_type(), BASE64_STANDARD.encode(bytes)) }
    }
}

fn read(path: &Path) -> Result<Vec<u8>, ImageError> {
    let found = fs::metadata(path)?;
    // Opening a pipe would wait for a writer.
    if !found.is_file() {
        return Err(ImageError::NotAFile);
    }
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    (&file).take(SIGNATURE_BYTES).read_to_end(&mut bytes)?;
    format_of(&bytes)?;
    if found.len() > MOST_BYTES {
        return Err(ImageError::TooLarge);
    }
    file.take(MOST_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn format_of(start: &[u8]) -> Result<ImageFormat, ImageError> {
    image::guess_format(start).ok().filter(|format| FORMATS.contains(format)).ok_or(ImageError::NotAnImage)
}

fn decode(bytes: &[u8], format: ImageFormat) -> Result<(DynamicImage, Orientation), ImageError> {
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let (width, height) = decoder.dimensions();
    if bytes.len() as u64 > MOST_BYTES || u64::from(width) * u64::from(height) > MOST_PIXELS {
        return Err(ImageError::TooLarge);
    }
    Limits::default().reserve(decoder.total_bytes())?;
    if width.min(height) == 0 || format == ImageFormat::Jpeg && !has_jpeg_end(bytes) {
        return Err(ImageError::Damaged("pixels are missing".into()));
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((DynamicImage::from_decoder(decoder)?, orientation))
}

/// The decoder fills in the rest of a JPEG that is cut short, but a server may refuse it. The segments before the
/// pixels are skipped, because a thumbnail in one has an end of its own.
fn has_jpeg_end(bytes: &[u8]) -> bool {
    let mut rest = &bytes[2..];
    while let [0xff, 0xc0..=0xcf | 0xdb..=0xfe, high, low, ..] = *rest {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    memchr::memmem::find(rest, &[0xff, 0xd9]).is_some()
}

/// JPEG has no transparency, and what lies under transparent pixels is mostly black.
fn on_white(image: DynamicImage) -> DynamicImage {
    if !image.color().has_alpha() {
        return image.into_rgb8().into();
    }
    let mut paper = RgbaImage::from_pixel(image.width(), image.height(), Rgba([u8::MAX; 4]));
    paper.pixels_mut().zip(image.into_rgba8().pixels()).for_each(|(below, above)| below.blend(above));
    DynamicImage::from(paper).into_rgb8().into()
}
