//! Every command, with its arguments.

use clap::Subcommand;

use super::{
    abandon, accept, bd_detox, board, checkpoints, completions, dep, diff, discover, edit, export, finish,
    flow, hook, hooks, implement, import, init, list, log, man, move_to, new, note, pickup, publish, push,
    ready, reject, remember, replay, report, restore, resume, sandbox_args, show, spec, status, stop, sweep,
    trust, uninstall, upgrade, verify,
};
use crate::{commands, exec, process};

#[derive(Subcommand)]
pub enum Command {
    Init(init::Args),
    New(new::Args),
    Flow(flow::Args),
    List(list::Args),
    Ready(ready::Args),
    Show(show::Args),
    Edit(edit::Args),
    Note(note::Args),
    Dep(dep::Args),
    Move(move_to::Args),
    Status(status::Args),
    Checkpoints(checkpoints::Args),
    Resume(resume::Args),
    Stop(stop::Args),
    Report(report::Args),
    Sweep(sweep::Args),
    Spec(spec::Args),
    Pickup(pickup::Args),
    Implement(implement::Args),
    Verify(verify::Args),
    Finish(finish::Args),
    Log(log::Args),
    Diff(diff::Args),
    Accept(accept::Args),
    Reject(reject::Args),
    Abandon(abandon::Args),
    Import(import::Args),
    Export(export::Args),
    Restore(restore::Args),
    Board(board::Args),
    Remember(remember::Args),
    Trust(trust::Args),
    Discover(discover::Args),
    BdDetox(bd_detox::Args),
    Publish(publish::Args),
    Push(push::Args),
    Replay(replay::Args),
    Hooks(hooks::Args),
    Upgrade(upgrade::Args),
    Uninstall(uninstall::Args),
    Completions(completions::Args),
    #[command(hide = true)]
    Complete(completions::Request),
    #[command(hide = true)]
    Hook(hook::Args),
    #[command(hide = true, name = crate::agent::HOOK_COMMAND)]
    PreToolUse,
    #[command(hide = true)]
    Man(man::Args),
    #[command(hide = true, name = process::WATCHDOG_COMMAND)]
    EndMarked {
        mark: String,
        session: Option<u32>,
    },
    #[command(hide = true, name = commands::replay::IN_COPY_COMMAND)]
    ReplayInCopy(replay::InCopyArgs),
    #[command(hide = true, name = exec::ENTER_COMMAND)]
    EnterSandbox(sandbox_args::EnterArgs),
    #[command(hide = true, name = exec::SERVED_COMMAND)]
    ForSandbox(sandbox_args::ServedArgs),
}
