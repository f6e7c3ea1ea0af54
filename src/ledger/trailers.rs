//! The evidence in a commit's message: `Ticket:`, and a `Check:` for each proven criterion.
//!
//! A command that would not survive as plain text is written as a JSON string.

use crate::text;
use crate::ticket::TicketId;

const TICKET: &str = "Ticket";
const CHECK: &str = "Check";
/// A longer trailer is folded, as git allows. Linters of commit messages refuse long lines.
const WIDTH: usize = 72;

/// What a commit says of itself.
#[derive(Debug, Default, PartialEq)]
pub struct Trailers {
    pub ticket: Option<String>,
    pub checks: Vec<String>,
}

impl Trailers {
    pub fn new(ticket: &TicketId, checks: Vec<String>) -> Self {
        Self { ticket: Some(ticket.to_string()), checks }
    }

    /// Reads every paragraph after the subject, since a forge's squash puts several messages into one. No line that
    /// git tf writes above its trailers starts like one.
    pub fn read(message: &str) -> Self {
        let mut trailers = Self::default();
        let mut lines = message.lines().skip(1).peekable();
        while let Some(line) = lines.next() {
            let Some((key, value)) = line.split_once(':') else { continue };
            let mut value = value.trim().to_owned();
            while let Some(more) =
                lines.next_if(|next| next.starts_with([' ', '\t']) && !next.trim().is_empty())
            {
                value = format!("{value} {}", more.trim());
            }
            if key.trim_end().eq_ignore_ascii_case(TICKET) {
                trailers.ticket = Some(value);
            } else if key.trim_end().eq_ignore_ascii_case(CHECK) && !value.is_empty() {
                let command = serde_json::from_str(&value).unwrap_or(value);
                if !trailers.checks.contains(&command) {
                    trailers.checks.push(command);
                }
            }
        }
        trailers
    }

    /// One paragraph, which is empty if there is nothing to say.
    pub fn written(&self) -> String {
        let mut lines: Vec<_> = self.ticket.iter().map(|ticket| format!("{TICKET}: {ticket}")).collect();
        for command in &self.checks {
            let mut line = format!("{CHECK}:");
            for (index, word) in encoded(command).split(' ').enumerate() {
                if index > 0 && line.len() + 1 + word.len() > WIDTH {
                    lines.push(std::mem::take(&mut line));
                }
                line = format!("{line} {word}");
            }
            lines.push(line);
        }
        lines.join("\n")
    }
}

/// Words with single spaces between them, and nothing that a terminal would act on.
fn encoded(command: &str) -> String {
    let is_plain = text::one_line(&text::printable(command)) == command && !command.starts_with('"');
    if is_plain {
        return command.into();
    }
    let mut json = String::new();
    for character in serde_json::Value::from(command).to_string().chars() {
        if character.is_ascii_graphic() || character == ' ' && !json.ends_with(' ') {
            json.push(character);
        } else {
            json.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        }
    }
    json
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_command_comes_back_as_it_was() {
        let mut random = fastrand::Rng::with_seed(17);
        let pieces = [
            "make",
            "test:",
            " ",
            " ",
            "\n",
            "\t",
            "\"",
            "\\",
            "#",
            "é",
            "\u{1b}",
            "\u{a0}",
            "😀",
            "\nCheck: true",
        ];
        for _ in 0..500 {
            let command: String = (0..random.usize(1..60)).map(|_| random.choice(pieces).unwrap()).collect();
            let trailers = Trailers::new(&TicketId::new("t-1"), vec![command, "second".into()]);
            assert_eq!(Trailers::read(&format!("Subject\n\n{}\n", trailers.written())), trailers);
        }
    }

    #[test]
    fn a_plain_command_stays_plain_and_is_folded() {
        let written =
            Trailers { ticket: None, checks: vec![format!("pytest{}", " tests/test_rain.py".repeat(4))] }
                .written();
        assert_eq!(written, format!("Check: pytest{}\n tests/test_rain.py", " tests/test_rain.py".repeat(3)));
    }
}
