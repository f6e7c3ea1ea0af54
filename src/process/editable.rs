//! Python projects that are installed in editable mode, and so are imported from the user's checkout wherever a test runs.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::Result;

use super::wait::status_within;

const SCRIPT: &str = include_str!("editable.py");
const TIMEOUT: Duration = Duration::from_secs(30);

/// The folders that the first `python3` and the first `python` in `program_folders` import source from.
/// A Python that cannot answer cannot run the tests either, and they will say why.
pub fn import_folders(program_folders: &[PathBuf], checkout: &Path) -> Vec<PathBuf> {
    let mut asked = BTreeSet::new();
    let mut folders = Vec::new();
    for name in ["python3", "python"] {
        let Some(home) = program_folders.iter().find(|folder| folder.join(name).is_file()) else { continue };
        if asked.insert(home) {
            folders.extend(ask(&home.join(name), checkout).unwrap_or_default());
        }
    }
    folders
}

fn ask(python: &Path, checkout: &Path) -> Result<Vec<PathBuf>> {
    let mut answer = tempfile::tempfile()?;
    let mut command = super::command(python);
    // A version manager picks the Python by the folder that it starts in.
    command.current_dir(checkout).args(["-B", "-c", SCRIPT]).env_remove("PYTHONPATH");
    command.stdin(Stdio::null()).stdout(answer.try_clone()?).stderr(Stdio::null());
    status_within(TIMEOUT, &mut command)?;
    let mut bytes = Vec::new();
    answer.rewind()?;
    answer.read_to_end(&mut bytes)?;
    // Start-up code may have printed something before the first NUL.
    Ok(bytes.split(|&byte| byte == 0).skip(1).map(|path| OsStr::from_bytes(path).into()).collect())
}
