//! Reads the text in canvases and large images with tesseract, and inserts it into the page text.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    io::Cursor,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use chromiumoxide_cdp::cdp::browser_protocol::page::CaptureScreenshotFormat;
use image::{GrayImage, ImageFormat, imageops};
use tokio::{io::AsyncWriteExt, process::Command};

use super::{
    ocr_languages, screenshots,
    state::{Shared, Tab},
};
use crate::protocol::{Observation, Rect, Span, shorten};

const MAX_PICTURES: usize = 4;
const MAX_LINES: usize = 25;
const MAX_CACHED: usize = 200;
const READ_TIME: Duration = Duration::from_secs(10);
/// Tesseract finds "words" in any photograph, but seldom with this much confidence.
const MIN_CONFIDENCE: f32 = 70.0;

pub struct OcrImage {
    /// The line of the page text before which its text goes.
    pub line: usize,
    /// Changes with its pixels, where the page script can tell.
    pub key: Option<String>,
    /// The page's `lang` there, such as `de-AT`.
    pub language: Option<String>,
    pub rect: Rect,
}

/// A line of text, and its middle within the picture.
#[derive(Clone, Debug, PartialEq)]
struct OcrLine {
    text: String,
    x: i32,
    y: i32,
}

pub struct Ocr {
    program: Option<PathBuf>,
    /// Tesseract's names for its installed languages, once a page in another than English has needed them.
    installed: Option<Vec<String>>,
    /// By the hash of a picture's key, or of its pixels where it has none.
    cache: HashMap<u64, Vec<OcrLine>>,
}

impl Ocr {
    pub fn new(wanted: bool) -> Self {
        Self {
            program: wanted.then(|| which::which("tesseract").ok()).flatten(),
            installed: None,
            cache: HashMap::new(),
        }
    }

    pub fn is_available(&self) -> bool {
        self.program.is_some()
    }

    pub async fn read_into(
        &mut self,
        observation: &mut Observation,
        mut pictures: Vec<OcrImage>,
        shared: &Shared,
        tab: &Tab,
    ) {
        pictures.retain(|picture| picture.rect.width >= 20 && picture.rect.height >= 12);
        pictures.sort_by_key(|picture| -picture.rect.width * picture.rect.height);
        pictures.truncate(MAX_PICTURES);
        if pictures.is_empty() {
            return;
        }
        let keys = self.recognise_new(&pictures, shared, tab).await;
        let mut read: Vec<_> =
            pictures.iter().zip(keys).filter_map(|(picture, key)| Some((picture, self.cache.get(&key?)?))).collect();
        read.sort_by_key(|(picture, _)| std::cmp::Reverse(picture.line));
        let page_text = observation.body();
        for (picture, readings) in read {
            // A screenshot also shows the page's own text where that lies over a picture.
            let new = readings.iter().filter(|reading| reading.text.len() < 12 || !page_text.contains(&reading.text));
            let lines = new.map(|OcrLine { text, x, y }| {
                vec![Span::Text(format!("(drawn at {},{}) {text}", picture.rect.x + x, picture.rect.y + y))]
            });
            observation.lines.splice(picture.line..picture.line, lines);
        }
    }

    /// Reads the pictures that are new, and returns the cache key of each.
    async fn recognise_new(&mut self, pictures: &[OcrImage], shared: &Shared, tab: &Tab) -> Vec<Option<u64>> {
        let key_of = |OcrImage { key, language, rect, .. }: &OcrImage| {
            Some(hash(&(key.as_ref()?, language, rect.width, rect.height, rect.y <= 0)))
        };
        let mut keys: Vec<_> = pictures.iter().map(key_of).collect();
        if self.cache.len() > MAX_CACHED {
            self.cache.clear();
        }
        let Some(program) = &self.program else { return keys };
        if keys.iter().all(|key| key.is_some_and(|key| self.cache.contains_key(&key))) {
            return keys;
        }
        let png = screenshots::capture(shared, tab, CaptureScreenshotFormat::Png).await;
        let decoding = tokio::task::spawn_blocking(|| Some(image::load_from_memory(&png?).ok()?.into_luma8()));
        let Ok(Some(screen)) = decoding.await else { return keys };
        let mut reading = Vec::new();
        for (OcrImage { rect, language, .. }, key) in pictures.iter().zip(&mut keys) {
            let [x, y, width, height] =
                [rect.x, rect.y, rect.width, rect.height].map(|side| side.max(0).unsigned_abs());
            let part = imageops::crop_imm(&screen, x, y, width, height).to_image();
            let key = *key.get_or_insert_with(|| hash(&(part.as_raw(), language)));
            if !self.cache.contains_key(&key) {
                let wanted = language.as_deref().and_then(ocr_languages::model_for);
                if wanted.is_some() && self.installed.is_none() {
                    self.installed = Some(ocr_languages::installed(program).await);
                }
                let models = ocr_languages::argument(wanted, self.installed.as_deref().unwrap_or_default());
                let text = tokio::time::timeout(READ_TIME, recognise(program, part, models));
                reading.push(async move { (key, text.await) });
            }
        }
        for (key, readings) in futures_util::future::join_all(reading).await {
            let unread = || vec![OcrLine { text: "(OCR failed on this picture; use look)".into(), x: 0, y: 0 }];
            self.cache.insert(key, readings.ok().flatten().unwrap_or_else(unread));
        }
        keys
    }
}

fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

async fn recognise(program: &Path, picture: GrayImage, models: Option<String>) -> Option<Vec<OcrLine>> {
    // Screen text is about half the size that tesseract is trained on.
    let png = tokio::task::spawn_blocking(move || {
        let mut png = Cursor::new(Vec::new());
        doubled(&picture).write_to(&mut png, ImageFormat::Png).ok().map(|()| png.into_inner())
    });
    let png = png.await.ok().flatten()?;
    let mut command = Command::new(program);
    command.args(["stdin", "stdout"]).args(models.iter().flat_map(|models| ["-l", models]));
    // Page mode 11 finds scattered text. Its threads only slow it down on pictures this small.
    command.args(["--psm", "11", "--dpi", "192", "tsv"]).env("OMP_THREAD_LIMIT", "1");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true).spawn().ok()?;
    child.stdin.take()?.write_all(&png).await.ok()?;
    Some(lines_of(&String::from_utf8_lossy(&child.wait_with_output().await.ok()?.stdout)))
}

/// Twice the size, smoothed. `imageops::resize` would hold 30 MB of floats for a whole screen.
fn doubled(picture: &GrayImage) -> GrayImage {
    let (width, height) = picture.dimensions();
    GrayImage::from_fn(width * 2, height * 2, |x, y| {
        let (across, down) = ([x / 2, x.div_ceil(2).min(width - 1)], [y / 2, y.div_ceil(2).min(height - 1)]);
        let sum: u32 = across.iter().flat_map(|&x| down.map(|y| u32::from(picture[(x, y)][0]))).sum();
        image::Luma([(sum / 4) as u8])
    })
}

/// Joins the confident words of tesseract's table into its lines.
fn lines_of(table: &str) -> Vec<OcrLine> {
    let mut lines: Vec<(&[&str], OcrLine, i32)> = Vec::new();
    let rows: Vec<Vec<_>> = table.lines().map(|row| row.split('\t').collect()).collect();
    for row in &rows {
        let [_, _, _, _, _, _, left, top, width, height, confidence, word] = row[..] else { continue };
        if !confidence.parse().is_ok_and(|confidence: f32| confidence >= MIN_CONFIDENCE) || word.trim().is_empty() {
            continue;
        }
        let [left, top, width, height] = [left, top, width, height].map(|side| side.parse::<i32>().unwrap_or(0) / 2);
        match lines.last_mut() {
            Some((place, reading, start)) if *place == &row[..5] => {
                reading.text = format!("{} {word}", reading.text);
                reading.x = (*start + left + width) / 2;
            }
            _ => lines.push((&row[..5], OcrLine { text: word.into(), x: left + width / 2, y: top + height / 2 }, left)),
        }
    }
    let meaningful = lines.into_iter().map(|(_, reading, _)| reading).filter(|reading| {
        reading.text.contains(|c: char| c.is_ascii_digit())
            || reading.text.chars().filter(|c| c.is_alphabetic()).count() > 1
    });
    meaningful.take(MAX_LINES).map(|reading| OcrLine { text: shorten(&reading.text, 120).into(), ..reading }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn confident_words_are_joined_into_lines() {
        let table = "level\tpage\tblock\tpar\tline\tword\tleft\ttop\twidth\theight\tconf\ttext\n\
            5\t1\t1\t1\t1\t1\t20\t40\t60\t20\t96.1\tGate\n5\t1\t1\t1\t1\t2\t100\t40\t40\t20\t91\t42\n\
            5\t1\t2\t1\t1\t1\t0\t90\t60\t20\t31.5\tsmudge\n5\t1\t3\t1\t1\t1\t0\t90\t6\t20\t95\t|\n";
        assert_eq!(lines_of(table), [OcrLine { text: "Gate 42".into(), x: 40, y: 25 }]);
    }
}
