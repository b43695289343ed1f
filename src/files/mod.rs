//! A run's files: those that the user gave, those that it downloaded and those that it wrote. A run can read or upload
//! these and no others, and it writes only into its own folder.

pub mod extractor;
mod pdf;
mod reading;
mod rows;
mod table;
#[cfg(test)]
mod tests;
mod workbook;
mod writing;

use std::{
    collections::HashMap,
    fmt, fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use data_encoding::HEXLOWER;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use self::reading::Reader;
pub use self::{
    reading::{Document, Sheet},
    rows::{Records, RowOptions},
    table::escape_formula,
    writing::{Content, FileFormat, FormatError},
};
use crate::{
    platform::{self, Durability},
    protocol::{FileOrigin, RunFile, plain},
};

const MAX_READ_BYTES: u64 = 50 << 20;
const MAX_WRITTEN_FILES: usize = 100;
const MAX_NAME_BYTES: usize = 200;
/// How many names an error lists.
const MAX_LISTED: usize = 20;

/// Each is worded to follow "Could not read:" or the like, for the model and the user.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("this run has no files. Only the user can give it one")]
    NoFiles,
    #[error("this run has no such file. It has {0}")]
    Unknown(String),
    #[error("several files have that name, so give its path: {0}")]
    Ambiguous(String),
    #[error("that file no longer exists")]
    Gone,
    #[error("that is not a file")]
    NotAFile,
    #[error("it is over {} MB", MAX_READ_BYTES >> 20)]
    TooLarge,
    #[error("it is not UTF-8 text, a PDF or an XLSX workbook")]
    NotText,
    #[error("{0}")]
    Extraction(String),
    #[error("give a plain name with no folder, of at most {MAX_NAME_BYTES} bytes, such as orders.csv")]
    BadName,
    #[error("a file of that name exists, and it is not as this run wrote it. Choose another name")]
    NotOwn,
    #[error("that file is made from the answer of `done`, so give the content there")]
    IsOutput,
    #[error("another agent of this run wrote that file. Choose another name")]
    OtherWriter,
    #[error("a run may write {MAX_WRITTEN_FILES} files")]
    TooMany,
    #[error(transparent)]
    Format(#[from] FormatError),
    #[error("{0}")]
    Io(#[from] io::Error),
}

/// The `--output` file.
#[derive(Clone)]
pub struct OutputFile {
    pub path: PathBuf,
    /// It must fit the user's schema, so only an answer can make it.
    pub has_schema: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Writer {
    pub agent: u32,
    pub is_script: bool,
}

type Listener = Arc<dyn Fn(RunFile) + Send + Sync>;

/// Clones share the list. Settings hold one with only the user's files, from which each run makes its own.
#[derive(Clone, Default)]
pub struct RunFiles {
    list: Arc<Mutex<Vec<RunFile>>>,
    /// Where it writes. It is made when the first file is.
    folder: PathBuf,
    output: Option<OutputFile>,
    reader: Reader,
    /// The agent that wrote each file, so that workers do not overwrite each other.
    writers: Arc<Mutex<HashMap<PathBuf, u32>>>,
    listener: Option<Listener>,
}

impl RunFiles {
    /// The paths are absolute.
    pub fn given(paths: Vec<PathBuf>) -> Self {
        let list = paths.into_iter().map(|path| RunFile { path, origin: FileOrigin::Given, sha256: None });
        Self { list: Arc::new(Mutex::new(list.collect())), ..Self::default() }
    }

    /// `earlier` are the files of the run that this one goes on from. `listener` hears of every file, those too.
    pub fn for_run(
        &self,
        folder: PathBuf,
        earlier: Vec<RunFile>,
        listener: impl Fn(RunFile) + Send + Sync + 'static,
    ) -> Self {
        let files = Self { folder, listener: Some(Arc::new(listener)), ..Self::default() };
        earlier.into_iter().chain(self.list.lock().clone()).for_each(|file| files.add(file));
        files
    }

    /// A file of this name is made from the answer, or else by a script, whose rows need not pass through a model.
    pub fn with_output(self, output: Option<OutputFile>) -> Self {
        Self { output, ..self }
    }

    /// Whether a script has written the `--output` file, which no answer may then replace.
    pub fn has_written_output(&self) -> bool {
        let Some(OutputFile { path, has_schema: false }) = &self.output else { return false };
        self.list.lock().iter().any(|file| file.origin == FileOrigin::Written && file.path == *path) && path.exists()
    }

    pub fn list(&self) -> Vec<RunFile> {
        self.list.lock().clone()
    }

    /// `path` is one that [`Self::find`] gave.
    pub async fn read(&self, path: &Path) -> Result<Document, FileError> {
        self.reader.read(path).await
    }

    pub fn given_paths(&self) -> Vec<PathBuf> {
        self.list.lock().iter().filter(|file| file.origin == FileOrigin::Given).map(|file| file.path.clone()).collect()
    }

    /// For the user's own command. A relative path starts at the working folder.
    pub fn attach(&self, path: &Path) -> Result<(), FileError> {
        if !path.metadata()?.is_file() {
            return Err(FileError::NotAFile);
        }
        self.add(RunFile { path: std::path::absolute(path)?, origin: FileOrigin::Given, sha256: None });
        Ok(())
    }

    pub fn add_download(&self, path: PathBuf) {
        self.add(RunFile { path, origin: FileOrigin::Downloaded, sha256: None });
    }

    /// The file that has this path, or whose path ends with it. Only the list is searched, and never the disk.
    pub fn find(&self, name: &str) -> Result<PathBuf, FileError> {
        let list = self.list.lock();
        let wanted = Path::new(name.trim().trim_start_matches('@').trim_matches('"'));
        let ending_with = |end: &Path| list.iter().filter(|file| file.path.ends_with(end)).collect::<Vec<_>>();
        let by_path = if wanted.file_name().is_some() { ending_with(wanted) } else { Vec::new() };
        // The user's message may spell the path as `~/a.csv` or `../a.csv`.
        let by_name = || wanted.file_name().filter(|_| wanted.is_relative()).map(|name| ending_with(name.as_ref()));
        let found = if by_path.is_empty() { by_name().unwrap_or_default() } else { by_path };
        let listed = |names: Vec<String>| plain(&names.into_iter().take(MAX_LISTED).collect::<Vec<_>>().join(", "));
        match found.as_slice() {
            [file] if file.path.is_file() => Ok(file.path.clone()),
            [_] => Err(FileError::Gone),
            [] if list.is_empty() => Err(FileError::NoFiles),
            [] => Err(FileError::Unknown(listed(list.iter().rev().map(RunFile::name).collect()))),
            all => Err(FileError::Ambiguous(listed(all.iter().map(|file| file.path.display().to_string()).collect()))),
        }
    }

    /// Writes `content` in the format that the extension of `name` says, and gives the file's path. It blocks.
    pub fn write(&self, name: &str, content: &Content, writer: Writer) -> Result<PathBuf, FileError> {
        let name = name.trim();
        if name.starts_with(['.', '-'])
            || name.contains(['/', '\\'])
            || plain(name) != name
            || name.len() > MAX_NAME_BYTES
        {
            return Err(FileError::BadName);
        }
        let is_named = |output: &&OutputFile| output.path.file_name().is_some_and(|it| it.eq_ignore_ascii_case(name));
        let output = self.output.as_ref().filter(is_named);
        if output.is_some_and(|output| output.has_schema || !writer.is_script) {
            return Err(FileError::IsOutput);
        }
        // The user chose the name of the output, whatever its extension.
        let format = FileFormat::of(name.as_ref()).or(output.map(|_| FileFormat::Text));
        let content = content.encode(format.ok_or(FormatError::Extension)?)?;
        let path = output.map_or_else(|| self.folder.join(name), |output| output.path.clone());
        let mut writers = self.writers.lock();
        if output.is_some() {
            fs::write(&path, &content)?;
        } else if writers.get(&path).is_some_and(|agent| *agent != writer.agent) {
            return Err(FileError::OtherWriter);
        } else {
            self.write_in_folder(&path, &content)?;
        }
        writers.insert(path.clone(), writer.agent);
        self.add(RunFile { path: path.clone(), origin: FileOrigin::Written, sha256: Some(sha256(&content)) });
        Ok(path)
    }

    fn write_in_folder(&self, path: &Path, content: &[u8]) -> Result<(), FileError> {
        let (written_as, count) = {
            let list = self.list.lock();
            let written_as = list.iter().find(|file| file.path == path).and_then(|file| file.sha256.clone());
            (written_as, list.iter().filter(|file| file.origin == FileOrigin::Written).count())
        };
        if written_as.is_none() && count >= MAX_WRITTEN_FILES {
            return Err(FileError::TooMany);
        }
        platform::private_folder(&self.folder)?;
        match platform::private_file().write(true).create_new(true).open(path) {
            Ok(mut file) => file.write_all(content).inspect_err(|_| drop(fs::remove_file(path)))?,
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
            // The user may have edited the file since.
            Err(_) if written_as.is_some() && written_as == fs::read(path).ok().map(|found| sha256(&found)) => {
                platform::replace_file(path, content, Durability::Synced)?;
            }
            Err(_) => return Err(FileError::NotOwn),
        }
        Ok(())
    }

    fn add(&self, file: RunFile) {
        file.clone().add_to(&mut self.list.lock());
        self.listener.iter().for_each(|listener| listener(file.clone()));
    }
}

impl fmt::Debug for RunFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.list.lock().iter()).finish()
    }
}

fn sha256(content: &[u8]) -> String {
    HEXLOWER.encode(&Sha256::digest(content))
}
