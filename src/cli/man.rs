use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::CommandFactory;

use crate::{installation, ui};

/// Write the man pages
#[derive(clap::Args)]
pub struct Args {
    /// [default: where man looks for those of this program]
    folder: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    args.folder.or_else(installation::man_folder).map_or(Ok(()), |folder| write(&folder))
}

/// `git tf --help` opens a man page, and `cargo install` installs none.
pub fn install() {
    if let Some(folder) = installation::man_folder()
        && let Err(error) = write(&folder)
        && !folder.join("git-tf.1").exists()
    {
        ui::warn(&format!(
            "cannot put the man pages in {} ({error}); `git tf help` works without",
            folder.display()
        ));
    }
}

fn write(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    Ok(clap_mangen::generate_to(super::Cli::command(), folder)?)
}
