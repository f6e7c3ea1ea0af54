//! Completion, by pressing Tab in the real shells.

use crate::lab::Lab;
use crate::terminal::Terminal;

#[test]
fn commands_options_and_tickets_are_offered() {
    let lab = Lab::with_ticket();
    assert_eq!(lab.out("git tf complete -- pick | cut -f1"), "pickup");
    assert_eq!(lab.out("git tf complete -- flow --use | cut -f1"), "--use-recommendations");
    assert_eq!(lab.out("git tf complete -- dep 1 --needs dr"), "drip-1\tSkip rain");
    assert_eq!(lab.out("cd ..; git tf complete -- show dr"), "");
}

fn completes_in(shell: &str, startup_file: &str, startup: &str) {
    let lab = Lab::with_ticket();
    lab.write(&format!("../home/{startup_file}"), format!("{startup}\necho started\n"));
    let mut terminal = Terminal::program(&lab, &which::which(shell).unwrap(), "-i");
    terminal.see("started").press("git tf pick\t").see("git tf pickup").press("dri\t").see("pickup drip-1");
    terminal.press("\r").see("Claimed drip-1");
    terminal.press("exit\r").exit_code();
}

#[test]
#[ignore = "needs bash-completion"]
fn bash() {
    completes_in(
        "bash",
        ".bashrc",
        ". /usr/share/bash-completion/bash_completion; source <(git tf completions bash)",
    );
}

#[test]
#[ignore = "needs zsh"]
fn zsh() {
    completes_in("zsh", ".zshrc", "autoload compinit; compinit -u; source <(git tf completions zsh)");
}

#[test]
#[ignore = "needs fish"]
fn fish() {
    // The folder keeps fish from generating completions from every man page.
    let startup = "mkdir -p ~/.local/share/fish/generated_completions; set fish_autosuggestion_enabled 0; git tf completions fish | source";
    completes_in("fish", ".config/fish/config.fish", startup);
}
