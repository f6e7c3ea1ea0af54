//! The arguments of the sandbox's two hidden commands.

use std::ffi::OsString;
use std::path::PathBuf;

#[derive(clap::Parser)]
pub struct EnterArgs {
    pub temp: PathBuf,
    #[arg(long)]
    pub port: Vec<u16>,
    #[arg(last = true)]
    pub command: Vec<OsString>,
}

#[derive(clap::Args)]
pub struct ServedArgs {
    /// Where the command was typed
    pub folder: PathBuf,
    /// The command, from the program's name on
    #[arg(last = true)]
    pub words: Vec<OsString>,
}
