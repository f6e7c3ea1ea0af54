//! The sandbox, at each level. All that the careless scripts aim at lies in the test's own temporary folder.

use crate::lab::{APPROVE, CLAIM, Lab};

/// Makes two tests of a function that takes a [`Level`].
macro_rules! at_each_level {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            use crate::sandbox::Level;

            #[test]
            #[ignore = "needs bubblewrap"]
            fn bubblewrap() {
                super::$name(Level::Bubblewrap);
            }

            #[test]
            #[ignore = "needs Landlock"]
            fn landlock() {
                super::$name(Level::Landlock);
            }
        }
    )+};
}

mod careless;
mod committing;
mod logins;
mod network;
mod settings;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Bubblewrap,
    Landlock,
}

impl Level {
    fn name(self) -> &'static str {
        match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Landlock => "landlock",
        }
    }
}

impl Lab {
    /// Closes the lab to agents and checks, but for `$LAB/open`, and makes sure that `level` is in force.
    pub fn fenced(self, level: Level) -> Self {
        self.ok("rm -f $LAB/bin/bwrap; git config --global --remove-section ticket-flow
            mkdir $LAB/open; git config --global ticket-flow.writable $LAB/open");
        let lab = if level == Level::Landlock { self.without_bubblewrap() } else { self };
        assert_eq!(lab.json("git tf init --dry-run --json")["sandbox"]["level"], level.name());
        lab
    }

    /// Scripts an implementer that does `work`, writes `rain.txt` and claims success. `$CALL` counts from 1.
    fn fenced_agent(&self, work: &str) {
        let start = format!(
            "cat > $LAB/open/$GIT_TF_ROLE.prompt; test $GIT_TF_ROLE = implement || {{ {APPROVE}; exit; }}
            echo >> $LAB/open/calls; CALL=$(($(wc -l < $LAB/open/calls)))"
        );
        self.script(
            "../bin/agent",
            &format!("{start}\n{work}\ntest $GIT_TF_TICKET != drip-1 || echo skip > rain.txt; {CLAIM}"),
        );
    }

    #[track_caller]
    fn assert_done(&self) {
        assert_eq!((self.state(1).as_str(), self.landings(1)), ("done", 1));
    }
}

/// A project with the ticket drip-1, whose agent does `work` in the sandbox.
fn project(level: Level, work: &str) -> Lab {
    let lab = Lab::with_ticket().fenced(level);
    lab.fenced_agent(work);
    lab
}

/// For an agent's script: it says that it has got this far, and waits to be let go.
const PAUSE: &str =
    "touch $LAB/open/waiting; while test -d $LAB/open && ! test -e $LAB/open/go; do sleep 0.05; done";
