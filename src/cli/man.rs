use std::path::PathBuf;

use anyhow::Result;
use clap::CommandFactory;

/// Write the man pages
#[derive(clap::Args)]
pub struct Args {
    folder: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    std::fs::create_dir_all(&args.folder)?;
    Ok(clap_mangen::generate_to(super::Cli::command(), &args.folder)?)
}
