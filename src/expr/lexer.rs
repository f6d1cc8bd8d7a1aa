//! Text to tokens.

use num_bigint::BigInt;

use super::Weak;
use super::names::{KEYWORDS, between_backticks, leading_identifier};
use super::suggestions::PRODUCT_HELP;
use crate::error::{Error, Result, Span, error};
use crate::limits;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Name(&'a str),
    /// A name between backticks, in which any backtick is still doubled.
    Backticked(&'a str),
    /// A number and its C suffix, which only `Const` takes.
    Number(Weak, &'a str),
    /// The digits and the radix of an integer past 128 bits.
    Huge(&'a str, u32),
    Quoted(&'a str),
    /// An operator, a keyword or punctuation. A line end outside brackets is `;`.
    Symbol(&'a str),
    End,
}

const PAIRS: [&str; 12] = [":=", "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "::", "&&", "||"];

/// Splits `text` into tokens, the last of which is [`Token::End`].
pub(super) fn tokenize(text: &str) -> Result<Vec<(Token<'_>, Span)>> {
    let mut tokens = Vec::new();
    let mut at = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
    let mut depth = 0_usize;
    let mut last_end = at;
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let line_end = || rest.find(['\n', '\r']).unwrap_or(rest.len());
        let (token, length) = match first {
            '\n' | '\r' if depth == 0 => (Some(Token::Symbol(";")), 1),
            '#' => (None, line_end()),
            '\\' if rest[1..line_end()].trim().is_empty() => {
                let end = line_end();
                (None, (end + if rest[end..].starts_with("\r\n") { 2 } else { 1 }).min(rest.len()))
            }
            _ if first.is_whitespace() => (None, first.len_utf8()),
            _ if first.is_ascii_digit() || first == '.' && rest[1..].starts_with(|c: char| c.is_ascii_digit()) => {
                let length = number_length(rest);
                (Some(number(&rest[..length]).map_err(|error| error.at(Span::new(at, at + length)))?), length)
            }
            '`' => match between_backticks(rest) {
                Some("") => return Err(error!(Syntax, "these backticks are empty").at(Span::new(at, at + 2))),
                Some(name) => (Some(Token::Backticked(name)), name.len() + 2),
                None => return Err(error!(Syntax, "this backtick is never closed").at(Span::new(at, at + 1))),
            },
            _ if let word = leading_identifier(rest)
                && !word.is_empty() =>
            {
                (Some(if KEYWORDS.contains(&word) { Token::Symbol(word) } else { Token::Name(word) }), word.len())
            }
            '\'' | '"' if rest.starts_with("'''") || rest.starts_with("\"\"\"") => {
                let error = error!(Syntax, "the language has no docstrings").with_help("start a comment with `#`");
                return Err(error.at(Span::new(at, at + 3)));
            }
            '\'' | '"' => match rest[1..].find([first, '\n']).filter(|&end| rest[1 + end..].starts_with(first)) {
                Some(end) => (Some(Token::Quoted(&rest[1..=end])), end + 2),
                None => return Err(error!(Syntax, "this quote is never closed").at(Span::new(at, at + 1))),
            },
            _ if PAIRS.iter().any(|pair| rest.starts_with(pair)) => (Some(Token::Symbol(&rest[..2])), 2),
            _ if "+-*/%&|^~<>=()[],;:.".contains(first) => {
                depth = match first {
                    '(' | '[' => depth + 1,
                    ')' | ']' => depth.saturating_sub(1),
                    _ => depth,
                };
                (Some(Token::Symbol(&rest[..1])), 1)
            }
            _ => return Err(stray(first).at(Span::new(at, at + first.len_utf8()))),
        };
        if let Some(token) = token {
            tokens.push((token, Span::new(at, at + length)));
            last_end = if first.is_whitespace() { last_end } else { at + length };
        }
        at += length;
    }
    tokens.push((Token::End, Span::new(last_end, last_end)));
    Ok(tokens)
}

fn stray(character: char) -> Error {
    let error = error!(Syntax, "unexpected character `{}` (U+{:04X})", character.escape_debug(), u32::from(character));
    match character {
        '\u{2212}' | '\u{2013}' | '\u{2014}' => error.with_help("write a plain `-`"),
        '\u{d7}' | '\u{b7}' => error.with_help("write `*`"),
        '\u{2018}' | '\u{2019}' | '\u{201c}' | '\u{201d}' => error.with_help("write a plain quote"),
        '@' => error.with_help(format!("there is no matrix product; {PRODUCT_HELP}")),
        '!' => error.with_help("write `not` or `~`"),
        '?' => error.with_help("write `where(condition, a, b)`"),
        '\0' => error.with_help("save the program as UTF-8"),
        _ => error,
    }
}

/// The length of the number that starts `text`, with any letters that are stuck to it.
fn number_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let hexadecimal = matches!(bytes, [b'0', b'x' | b'X', ..]);
    let mut seen_point = false;
    let ends = |&at: &usize| match bytes[at] {
        b'.' => std::mem::replace(&mut seen_point, true),
        b'+' | b'-' => hexadecimal || !matches!(bytes[at - 1], b'e' | b'E'),
        byte => !byte.is_ascii_alphanumeric() && byte != b'_',
    };
    (0..bytes.len()).find(ends).unwrap_or(bytes.len())
}

fn number(text: &str) -> Result<Token<'_>> {
    let radix = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => 16,
        [b'0', b'o' | b'O', ..] => 8,
        [b'0', b'b' | b'B', ..] => 2,
        _ => 10,
    };
    let body = text.trim_end_matches(|c| "uUlL".contains(c) || radix == 10 && "fFhH".contains(c));
    let suffix = &text[body.len()..];
    let unprefixed = &body[if radix == 10 { 0 } else { 2 }..];
    let digits = unprefixed.replace('_', "");
    let malformed = || error!(Syntax, "`{text}` isn't a number");
    if body.ends_with('_') || body.contains("__") || digits.is_empty() {
        return Err(malformed());
    }
    if let Some(imaginary) = digits.strip_suffix(['j', 'J']) {
        let value = imaginary.parse().ok().filter(|_| radix == 10 && suffix.is_empty()).ok_or_else(malformed)?;
        return Ok(Token::Number(Weak::Complex(0.0, value), suffix));
    }
    if !digits.chars().all(|c| c.is_digit(radix)) || suffix.contains(['f', 'F', 'h', 'H']) {
        let value = digits.parse().ok().filter(|_| radix == 10).ok_or_else(malformed)?;
        return Ok(Token::Number(Weak::Float(value), suffix));
    }
    let significant = digits.trim_start_matches('0');
    if radix == 10 && digits.starts_with('0') && !significant.is_empty() {
        let help = format!("write `{significant}`, or `0o…` for octal");
        return Err(error!(Syntax, "a leading zero is ambiguous").with_help(help));
    }
    match i128::from_str_radix(&digits, radix) {
        Ok(value) => Ok(Token::Number(Weak::Int(value), suffix)),
        Err(_) if suffix.is_empty() => Ok(Token::Huge(unprefixed, radix)),
        Err(_) => Err(error!(Value, "this integer is too large for its suffix")),
    }
}

/// The value of a [`Token::Huge`].
pub(super) fn huge_integer(digits: &str, radix: u32) -> Result<BigInt> {
    let digits = digits.replace('_', "");
    let significant = digits.trim_start_matches('0');
    // Reading takes quadratic time, and each digit is at least a bit.
    limits::INTEGER_BITS.check(significant.len())?;
    let value =
        BigInt::parse_bytes(significant.as_bytes(), radix).ok_or_else(|| error!(Syntax, "this isn't a number"))?;
    limits::INTEGER_BITS.check(value.bits() as usize)?;
    Ok(value)
}
