//! Which level is in force, and what is said when the sandbox is in the way.

use super::{Level, project};
use crate::lab::Lab;

at_each_level!(
    what_the_sandbox_refuses_is_named_with_its_cure_before_any_agent,
    an_agent_that_cannot_start_is_explained
);

fn what_the_sandbox_refuses_is_named_with_its_cure_before_any_agent(level: Level) {
    for (key, command, setting, path) in [
        ("verify", "echo x > ~/.tool/state", "writable", ".tool"),
        ("verify", "mkdir -p ~/.config/new/state", "writable", ".config/new"),
        ("verify", "echo x >> ~/.tool_history", "writable", ".tool_history"),
        ("verify", "cat ~/.aws/config", "readable", ".aws/config"),
        ("setup", "touch $LAB/home/.tool/state", "writable", ".tool"),
    ] {
        let lab = project(level, "");
        lab.ok(&format!(
            "mkdir ~/.tool ~/.config ~/.aws; touch ~/.aws/config; git config ticket-flow.{key} '{command}'"
        ));
        let cure = format!("git config --add ticket-flow.{setting} {}/home/{path}", lab.root.display());
        let cure = if path == ".tool_history" {
            format!("touch {}/home/{path} && {cure}", lab.root.display())
        } else {
            cure
        };
        let ran = lab.run("git tf flow 1");
        assert_eq!(ran.stderr.matches("to allow it").count(), 1, "{}", ran.stderr);
        assert!(ran.says(&format!("{cure}\n")).code != 0 && !lab.has("../open/calls"));
        lab.ok(&format!("{cure}; git tf flow 1"));
        lab.assert_done();
    }
}

fn an_agent_that_cannot_start_is_explained(level: Level) {
    let lab = project(level, "mkdir -p ~/.local/share/helper || exit 1");
    lab.exits(4, "git tf flow 1").says("ticket-flow.writable").says("home/.local/share/helper");
}

#[test]
#[ignore = "needs bubblewrap and Landlock"]
fn a_lower_level_is_named_with_the_way_up_and_needs_its_own_first_green() {
    let lab = project(Level::Bubblewrap, "");
    lab.ok("git tf verify --trunk; git tf status").says("Sandbox      bubblewrap\n");
    let lab = lab.without_bubblewrap();
    for command in ["status", "init"] {
        lab.ok(&format!("git tf {command}"))
            .says("Landlock  (bubblewrap cannot start here: bwrap: No permissions")
            .says("sudo ");
    }
    lab.ok("git tf flow 1").says("The recipe on trunk passed");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_sandbox_that_fails_to_start_is_no_red_test() {
    let lab = project(Level::Bubblewrap, "");
    lab.script(
        "../bin/bwrap",
        r#"case "$*" in *enter-sandbox*) echo 'bwrap: no room' >&2; exit 1;; esac; exec /usr/bin/bwrap "$@""#,
    );
    lab.exits(4, "git tf flow 1").says("could not start the sandbox").says("no room").never_says("is red");
    lab.ok("rm $LAB/bin/bwrap; git tf flow 1");
}

#[test]
fn with_the_sandbox_off_all_say_so() {
    let lab = Lab::with_ticket().without_sandbox();
    lab.ok("git tf status")
        .says("none  (ticket-flow.sandbox is off; to turn it on: git config ticket-flow.sandbox auto)");
    assert_eq!(lab.json("git tf flow 1 >&2; git notes --ref tf show main")["sandbox"], "none");
    assert!(lab.read("../review.prompts").contains("change nothing"));
}

#[test]
fn a_setting_that_makes_no_sense_is_refused() {
    for (setting, complaint) in
        [("sandbox maybe", "auto, require or off"), ("hostPort 80", "from 1024"), ("hostPort db", "one port")]
    {
        let lab = Lab::with_ticket();
        lab.exits(4, &format!("git config ticket-flow.{setting}; git tf flow 1")).says(complaint);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn require_refuses_on_a_machine_with_no_sandbox() {
    let lab = Lab::with_ticket().without_bubblewrap();
    let run = |mode: &str| {
        let mut command = lab.command(&format!("git config ticket-flow.sandbox {mode}; git tf flow 1 2>&1"));
        without_landlock(&mut command);
        let output = command.output().unwrap();
        (output.status.code(), String::from_utf8(output.stdout).unwrap())
    };
    let (code, said) = run("Require");
    assert!(code == Some(3) && said.contains("there is no sandbox") && lab.calls() == 0, "{said}");
    assert_eq!(run("auto").0, Some(0));
    assert_eq!(lab.json("git notes --ref tf show main")["sandbox"], "none");
}

/// Makes the kernel answer `command` as one that was built without Landlock does.
#[cfg(target_os = "linux")]
fn without_landlock(command: &mut std::process::Command) {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};
    let step = |code: u32, jf: u8, k: u32| sock_filter { code: code as u16, jt: 0, jf, k };
    let mut filter = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ | BPF_K, 1, libc::SYS_landlock_create_ruleset as u32),
        step(BPF_RET | BPF_K, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        step(BPF_RET | BPF_K, 0, libc::SECCOMP_RET_ALLOW),
    ];
    // SAFETY: the closure makes two system calls, with a filter that it owns.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, move || {
            let program = libc::sock_fprog { len: 4, filter: filter.as_mut_ptr() };
            rustix::thread::set_no_new_privs(true)?;
            libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const program);
            Ok(())
        })
    };
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_writable_home_is_named_and_keeps_its_keys_hidden() {
    let lab = project(Level::Bubblewrap, "cat ~/.ssh/key > ~/seen");
    lab.ok("git tf status").never_says("whole home folder");
    lab.ok("mkdir ~/.ssh; echo hush > ~/.ssh/key; git config --add ticket-flow.writable '~'; git tf flow 1; git tf status").says("whole home folder");
    assert_eq!(lab.read("../home/seen"), "");
}
