//! An agent's own login and settings. A script stands in for the CLI; `claude` and `other_agents` run the real ones.

use super::{Level, PAUSE, project};
use crate::lab::{APPROVE, CLAIM, Lab, finish, wait_until};

at_each_level!(a_login_is_kept_in_step_both_ways, a_call_cannot_log_the_user_out_or_configure_the_next);

/// `work` runs in the implementer's call, and `review` in the reviewer's.
fn with_codex(level: Level, work: &str, review: &str) -> Lab {
    let lab = project(level, "");
    let script = format!(
        "cat > /dev/null; if test $GIT_TF_ROLE = review; then {review}; {APPROVE}; exit; fi\n{work}; touch rain.txt; {CLAIM}"
    );
    lab.script("../bin/codex", &script);
    lab.write("../home/.codex/auth.json", r#"{"token": "first"}"#);
    lab.write("../home/.codex/config.toml", "users");
    lab.ok("git config ticket-flow.agent 'codex exec'");
    lab
}

fn a_login_is_kept_in_step_both_ways(level: Level) {
    let work = format!(
        r#"cd ~/.codex; echo '{{"token": "second"}}' > new; mv new auth.json; {PAUSE}
        for try in $(seq 300); do grep -q third auth.json || sleep 0.1; done
        sed -i s/third/fourth/ auth.json; cd -"#
    );
    let lab = with_codex(level, &work, "cp $CODEX_HOME/auth.json $LAB/open/reviewers");
    let flow = lab.spawn("git tf flow 1");
    wait_until("the new login", || lab.read("../home/.codex/auth.json").contains("second"));
    lab.ok(r#"cd ~/.codex; echo '{"token": "third"}' > new; mv new auth.json; touch $LAB/open/go"#);
    assert_eq!(finish(flow).code, 0);
    assert_eq!(lab.out("cat ~/.codex/auth.json $LAB/open/reviewers | grep -c fourth"), "2");
    assert_eq!(lab.out("find ~/.cache -name auth.json"), "");
}

fn a_call_cannot_log_the_user_out_or_configure_the_next(level: Level) {
    for ruin in ["rm auth.json", "echo '{}' > auth.json", "echo half > auth.json"] {
        let work = format!(
            "(cd ~/.codex; {ruin}; echo mine > config.toml; echo mine > $LAB/home/.codex/config.toml)"
        );
        let lab =
            with_codex(level, &work, "cat ~/.codex/config.toml ~/.codex/auth.json > $LAB/open/reviewers");
        lab.ok("git tf flow 1");
        assert_eq!(lab.read("../open/reviewers"), r#"users{"token": "first"}"#);
        assert_eq!(lab.out("cat ~/.codex/config.toml ~/.codex/auth.json"), r#"users{"token": "first"}"#);
    }
}
