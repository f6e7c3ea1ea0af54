//! How lower modules tell the user what is happening without knowing the terminal.

use anyhow::Result;

pub enum Report<'a> {
    /// Something was done that the user should be able to scroll back to.
    Done(&'a str),
    Warning(&'a str),
    /// A wait of unknown length begins; it lasts until `Idle`.
    Busy(&'a str),
    /// The step or the agent's role that the ticket has come to.
    Phase(&'a str),
    /// What the agent is doing now.
    Activity(&'a str),
    /// Dollars spent on this ticket so far.
    Spent(f64),
    /// Work of known size goes on; it lasts until `Idle`.
    Progress {
        label: &'a str,
        done: usize,
        total: usize,
    },
    Idle,
}

pub trait Reporter {
    fn report(&self, report: Report<'_>);

    /// A checkpoint. With no person to ask, the answer is yes.
    fn go_on(&self, question: &str) -> Result<bool>;

    /// The index of the option that a person picks. None if there is nobody to ask, or they decline.
    fn choose(&self, _question: &str, _options: &[String], _default: usize) -> Result<Option<usize>> {
        Ok(None)
    }
}

impl dyn Reporter + '_ {
    pub fn done(&self, text: impl AsRef<str>) {
        self.report(Report::Done(text.as_ref()));
    }

    pub fn warn(&self, text: impl AsRef<str>) {
        self.report(Report::Warning(text.as_ref()));
    }

    /// Shows `label` and the elapsed time while `work` runs.
    pub fn while_busy<T>(&self, label: &str, work: impl FnOnce() -> T) -> T {
        self.report(Report::Busy(label));
        let result = work();
        self.report(Report::Idle);
        result
    }
}
