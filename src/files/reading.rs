//! What a file holds, as text or as sheets.

use std::{path::Path, sync::Arc};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{
    FileError, MAX_READ_BYTES,
    extractor::{Extractor, Format},
    rows::{self, Records, RowOptions, RowsError},
    sha256,
};
use crate::protocol::shorten;

#[derive(Clone)]
pub enum Document {
    Text(String),
    Json(String),
    Pdf(String),
    Workbook(Vec<Sheet>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sheet {
    pub name: String,
    pub csv: String,
}

/// Keeps the last PDF or workbook under the hash of its bytes, since a model reads one part by part.
#[derive(Clone, Default)]
pub struct Reader(Arc<Mutex<Option<(String, Document)>>>);

impl Reader {
    pub async fn read(&self, path: &Path) -> Result<Document, FileError> {
        if tokio::fs::metadata(path).await?.len() > MAX_READ_BYTES {
            return Err(FileError::TooLarge);
        }
        let bytes = tokio::fs::read(path).await?;
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let format = match extension.as_str() {
            "pdf" => Format::Pdf,
            "xlsx" | "xlsm" => Format::Workbook,
            "json" | "jsonl" | "ndjson" => return decode(&bytes).map(Document::Json),
            _ => return decode(&bytes).map(Document::Text),
        };
        let key = sha256(&bytes) + &extension;
        if let Some((_, document)) = self.0.lock().as_ref().filter(|(known, _)| *known == key) {
            return Ok(document.clone());
        }
        let extracting = async {
            let mut extractor = Extractor::start(format)?;
            extractor.feed(&bytes).await?;
            let text = extractor.finish().await?;
            match format {
                Format::Pdf => Ok(Document::Pdf(text)),
                Format::Workbook => serde_json::from_str(&text).map(Document::Workbook).map_err(|_| format.broken()),
            }
        };
        let document = extracting.await.map_err(|problem| FileError::Extraction(shorten(&problem, 300).into()))?;
        *self.0.lock() = Some((key, document.clone()));
        Ok(document)
    }
}

impl Document {
    /// A workbook's is each sheet as CSV under its name.
    pub fn into_text(self) -> String {
        match self {
            Self::Text(text) | Self::Json(text) | Self::Pdf(text) => text,
            Self::Workbook(sheets) => {
                sheets.iter().map(|Sheet { name, csv }| format!("## Sheet {name}\n\n{csv}\n")).collect()
            }
        }
    }

    pub fn rows(&self, options: &RowOptions) -> Result<Records, RowsError> {
        match self {
            Self::Text(text) => rows::of_separated(text, options),
            Self::Json(text) => rows::of_json(text, options),
            Self::Pdf(_) => Err(RowsError::Pdf),
            Self::Workbook(sheets) => rows::of_workbook(sheets, options),
        }
    }

    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Text(text) | Self::Json(text) | Self::Pdf(text) => vec![text],
            Self::Workbook(sheets) => sheets.iter_mut().flat_map(|Sheet { name, csv }| [name, csv]).collect(),
        }
    }
}

pub fn decode(bytes: &[u8]) -> Result<String, FileError> {
    // A byte order mark chooses UTF-16, and is dropped.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        return Err(FileError::NotText);
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}
