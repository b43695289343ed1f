//! Gets the pages of the `miniwob` package, without Python.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::Path,
};

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::{
    Pages,
    wheel::{MOST_BYTES, unpack},
};
use crate::store::cost::litellm::download;

const PACKAGE: &str = "miniwob-1.1.0";
const WHEEL: &str = "https://files.pythonhosted.org/packages/fc/a1/\
    a34e0cc33dcba9de00001695979d2b9e3cc2de03bacdf010f045fb084afe/miniwob-1.1.0-py3-none-any.whl";
const SHA_256: &str = "297006e84219d56ad037e843527ed773a4a82509dc43b6031ec4a3ad3e3e61d9";

impl Pages {
    /// `path` is the wheel, the `html` folder, or one of the two folders above that.
    pub fn at(path: &Path) -> Result<Self, String> {
        let unreadable = |error: io::Error| format!("Could not read {}: {error}.", path.display());
        let found = if path.metadata().map_err(unreadable)?.is_dir() {
            Self::under(path)
        } else {
            let folder = TempDir::new().map_err(unreadable)?;
            let mut wheel = Vec::new();
            File::open(path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut wheel)).map_err(unreadable)?;
            unpack(&wheel, folder.path()).map_err(unreadable)?;
            Self::under(folder.path()).map(|pages| Self { _unpacked: Some(folder), ..pages })
        };
        found.ok_or_else(|| format!("{} does not hold the `html` folder of the miniwob package.", path.display()))
    }

    /// Downloads them the first time, and keeps them under `data`.
    pub async fn fetch(data: &Path, announce: impl FnOnce(&str)) -> Result<Self, String> {
        let (sets, advice) = (data.join("sets"), "Get its wheel another way, and give that with --pages.");
        let kept = sets.join(PACKAGE);
        if let Some(pages) = Self::under(&kept) {
            return Ok(pages);
        }
        announce(&format!("Downloading the Python package {PACKAGE} (2 MB) into {}.", kept.display()));
        let wheel =
            download(WHEEL).await.map_err(|cause| format!("Could not download {PACKAGE}: {cause}. {advice}"))?;
        if HEXLOWER.encode(&Sha256::digest(&wheel)) != SHA_256 {
            return Err(format!("What came as {PACKAGE} has another checksum. {advice}"));
        }
        let store = || {
            fs::create_dir_all(&sets)?;
            let folder = TempDir::new_in(&sets)?;
            unpack(&wheel, folder.path())?;
            fs::rename(folder.path(), &kept)
        };
        // Another shard may have been quicker.
        let problem = store().err().map_or("it holds no pages".into(), |error| error.to_string());
        Self::under(&kept).ok_or_else(|| format!("Could not unpack {PACKAGE} into {}: {problem}.", kept.display()))
    }

    fn under(folder: &Path) -> Option<Self> {
        let places = ["", "html", "miniwob/html"].map(|place| folder.join(place));
        let root = places.into_iter().find(|root| root.join("core/core.js").is_file())?;
        Some(Self { root, _unpacked: None })
    }
}
