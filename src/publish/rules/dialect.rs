//! Translating Go's and POSIX's regular expressions into Rust's syntax, where the two differ.

use unicode_normalization::UnicodeNormalization;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Rust,
    /// As gitleaks reads it.
    Go,
    /// Extended, as `grep -Ei` reads it.
    Posix,
}

pub fn translate(source: &str, dialect: Dialect) -> String {
    let source = match dialect {
        Dialect::Rust => return source.into(),
        Dialect::Go => source.to_owned(),
        Dialect::Posix => source.nfc().collect(),
    };
    let mut out = String::with_capacity(source.len());
    let mut rest = source.as_str();
    while let Some(c) = take(&mut rest) {
        match c {
            '\\' => escape(&mut rest, dialect, &mut out),
            '[' => bracket(&mut rest, dialect, &mut out),
            '{' => match rest.split_once('}').map(|(counts, _)| counts) {
                Some(counts) if is_repetition(counts) => out.push('{'),
                Some(counts)
                    if dialect == Dialect::Posix
                        && is_repetition(&format!("0{counts}"))
                        && !counts.is_empty() =>
                {
                    out.push_str("{0");
                }
                _ => out.push_str(r"\{"),
            },
            _ if dialect == Dialect::Posix && !c.is_ascii() => either_form(c, &mut out),
            _ => out.push(c),
        }
    }
    out
}

/// Unicode writes `ü` as one character or as `u` and an accent. They look the same, so a pattern matches both.
fn either_form(composed: char, out: &mut String) {
    let decomposed: String = [composed].into_iter().nfd().collect();
    if decomposed.chars().eq([composed]) {
        out.push(composed);
    } else {
        out.push_str(&format!("(?:{composed}|{decomposed})"));
    }
}

fn take(rest: &mut &str) -> Option<char> {
    let c = rest.chars().next()?;
    *rest = &rest[c.len_utf8()..];
    Some(c)
}

fn is_repetition(counts: &str) -> bool {
    let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
    !least.is_empty() && least.bytes().chain(most.bytes()).all(|byte| byte.is_ascii_digit())
}

/// What follows a backslash.
fn escape(rest: &mut &str, dialect: Dialect, out: &mut String) {
    match take(rest) {
        Some('Q') if dialect == Dialect::Go => {
            let (quoted, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
            regex_syntax::escape_into(quoted, out);
            *rest = after;
        }
        Some(c @ ('<' | '>')) if dialect == Dialect::Go => out.push(c),
        Some(c @ ('p' | 'P' | 'x')) if rest.starts_with('{') => {
            let (name, after) = rest.split_at(rest.find('}').map_or(rest.len(), |end| end + 1));
            out.extend(['\\', c]);
            out.push_str(name);
            *rest = after;
        }
        other => out.extend(['\\'].into_iter().chain(other)),
    }
}

/// What follows `[`. Neither dialect nests classes or has operators in them.
fn bracket(rest: &mut &str, dialect: Dialect, out: &mut String) {
    out.push('[');
    if rest.starts_with('^') {
        out.extend(take(rest));
    }
    let start = out.len();
    let mut may_start_range = false;
    while let Some(c) = take(rest) {
        let names_class = c == '\\' && rest.starts_with(['w', 'd', 's', 'W', 'D', 'S', 'p', 'P']);
        let named = rest.strip_prefix(':').and_then(|named| named.split_once(":]"));
        match (c, named) {
            (']', _) if out.len() > start => return out.push(']'),
            ('[', Some((name, after)))
                if name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'^') =>
            {
                out.push_str(&format!("[:{name}:]"));
                (*rest, may_start_range) = (after, false);
                continue;
            }
            ('-', _) if may_start_range && !rest.starts_with(']') => {
                out.push('-');
                if !rest.starts_with('\\') {
                    regex_syntax::escape_into(&take(rest).map(String::from).unwrap_or_default(), out);
                }
                may_start_range = false;
                continue;
            }
            ('\\', _) if dialect == Dialect::Go => escape(rest, dialect, out),
            // To POSIX it is a backslash, but who writes `[\w-]` means a class: match both.
            ('\\', _) if rest.starts_with(['w', 'd', 's']) => {
                out.push_str(r"\\");
                out.extend(rest.chars().next());
                escape(rest, dialect, out);
            }
            _ => regex_syntax::escape_into(c.encode_utf8(&mut [0; 4]), out),
        }
        may_start_range = !names_class;
    }
}
