//! How the names of inputs are spelled.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfkc};

pub(super) const KEYWORDS: [&str; 8] = ["and", "or", "not", "in", "is", "lambda", "if", "else"];
/// Words that stand for Python's values.
pub(super) const VALUE_WORDS: [&str; 3] = ["True", "False", "None"];

/// The identifier that starts `text`, which is empty if none does.
pub(super) fn leading_identifier(text: &str) -> &str {
    if !text.starts_with(|first| first == '_' || unicode_ident::is_xid_start(first)) {
        return "";
    }
    &text[..text.find(|c| !unicode_ident::is_xid_continue(c)).unwrap_or(text.len())]
}

/// What lies between the backtick that starts `text` and its partner. Within, two backticks stand for one.
pub(super) fn between_backticks(text: &str) -> Option<&str> {
    let mut end = 1;
    loop {
        end += text[end..].find('`')?;
        if !text[end + 1..].starts_with('`') {
            return Some(&text[1..end]);
        }
        end += 2;
    }
}

/// The name as a program spells it: in backticks, if it needs them.
pub(super) fn spelled_name(name: &str) -> Cow<'_, str> {
    let is_plain = leading_identifier(name) == name && !KEYWORDS.contains(&name) && !VALUE_WORDS.contains(&name);
    if is_plain { name.into() } else { format!("`{}`", name.replace('`', "``")).into() }
}

/// The name's NFKC form, if that is another. Python stores a variable typed with the micro sign under the Greek mu.
pub(crate) fn normal_name(name: &str) -> Option<String> {
    (!is_nfkc(name)).then(|| name.nfkc().collect())
}

/// The index that `_1`, `_2`, … stands for.
pub(crate) fn placeholder_named(name: &str) -> Option<usize> {
    let digits = name.strip_prefix('_').filter(|digits| digits.starts_with(|c| matches!(c, '1'..='9')))?;
    digits.parse::<usize>().ok().map(|number| number - 1)
}

/// Whether a name such as `_0` or `_01` was likely meant as a placeholder.
pub(crate) fn looks_like_placeholder(name: &str) -> bool {
    name.strip_prefix('_').is_some_and(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
}
