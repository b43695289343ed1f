//! Unpacks the pages from a wheel.

use std::{
    fs::{self, File},
    io::{self, Cursor, Read},
    path::Path,
};

use zip::ZipArchive;

/// Packed or unpacked. The package takes a tenth of this.
pub const MAX_BYTES: u64 = 64 << 20;

pub fn unpack(wheel: &[u8], folder: &Path) -> io::Result<()> {
    let mut archive = ZipArchive::new(Cursor::new(wheel)).map_err(|_| io::Error::other("it is not a wheel"))?;
    let mut bytes_left = MAX_BYTES;
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        let Some(name) = entry.enclosed_name().filter(|name| name.starts_with("miniwob/html") && entry.is_file())
        else {
            continue;
        };
        let path = folder.join(name);
        path.parent().map(fs::create_dir_all).transpose()?;
        bytes_left -= io::copy(&mut entry.take(bytes_left), &mut File::create(path)?)?;
        if bytes_left == 0 {
            return Err(io::Error::other("it unpacks to over 64 MiB"));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Python's `zipfile` wrote it: a deflated page, a stored one, `setup.py` and `miniwob/html/../../../outside`.
    const WHEEL: &[u8] = include_bytes!("../../../tests/eval/pages.whl");

    #[test]
    fn only_pages_are_unpacked() {
        let folder = tempfile::tempdir().unwrap();
        let inner = folder.path().join("inner");
        unpack(WHEEL, &inner).unwrap();
        let read = |name| fs::read_to_string(inner.join("miniwob/html").join(name)).unwrap();
        assert_eq!((read("a.html"), read("core/b.js")), ("deflated ".repeat(20), "stored".into()));
        assert_eq!([folder.path(), &inner].map(|folder| folder.read_dir().unwrap().count()), [1, 1]);
    }

    #[test]
    fn a_truncated_file_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        assert!((0..WHEEL.len() - 2).all(|cut| unpack(&WHEEL[..cut], folder.path()).is_err()));
    }
}
