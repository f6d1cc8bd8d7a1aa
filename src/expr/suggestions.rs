//! What was meant by a name that the language lacks.
//!
//! A wrong suggestion is worse than none: `median` isn't `mean`, and `exp1` isn't `exp`. So only a slip of the fingers
//! counts, and the shorter a word is, the fewer kinds of slip, since short names lie close together.

pub(super) const RETURN_HELP: &str = "leave `return` out; the last line is the result";
pub(super) const PRODUCT_HELP: &str = "write `sum(a * b, axis=-1)` for vectors, or for a matrix and a vector";

/// What to write for a function or an attribute that people know from elsewhere.
pub(super) fn instead_of(name: &str) -> Option<&'static str> {
    Some(match name {
        "ln" => "the natural logarithm is `log`",
        "len" | "shape" => "`size(x, axis=0)` is the length of an axis, and `size(x)` counts all elements",
        "dot" | "matmul" | "inner" => PRODUCT_HELP,
        "norm" | "linalg" => "there is no linear algebra; the length of a vector is `sqrt(sum(abs(x)**2))`",
        "return" => RETURN_HELP,
        _ => return None,
    })
}

/// Help that proposes the candidate for which `word` is a slip, if there is one.
pub(crate) fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let letters = |name: &str| name.to_lowercase().chars().collect::<Vec<_>>();
    let typed = letters(word);
    let slips = candidates.into_iter().filter(|candidate| is_slip(&typed, &letters(candidate)));
    // NumPy's spelling is likelier than PopLibs' capitalised one.
    let meant =
        slips.min_by_key(|candidate| (letters(candidate) != typed, candidate.starts_with(char::is_uppercase)))?;
    Some(format!("did you mean `{meant}`?"))
}

fn is_slip(typed: &[char], meant: &[char]) -> bool {
    let same_start = typed.iter().zip(meant).take_while(|(a, b)| a == b).count();
    let typed_rest = &typed[same_start..];
    let meant_rest = &meant[same_start..];
    let same_end = typed_rest.iter().rev().zip(meant_rest.iter().rev()).take_while(|(a, b)| a == b).count();
    let instead = &typed_rest[..typed_rest.len() - same_end];
    let wanted = &meant_rest[..meant_rest.len() - same_end];
    // A digit tells two names apart, as in `log2` and `f32`.
    if instead.iter().chain(wanted).any(char::is_ascii_digit) {
        return false;
    }
    match (instead, wanted) {
        ([], []) => true,
        ([a, b], [c, d]) => (a, b) == (d, c) && meant.len() >= 3,
        // A first letter makes another name: `elu`, `selu` and `relu`.
        _ if same_start == 0 => false,
        ([], [_]) => meant.len() >= 4 && !typed.iter().any(char::is_ascii_digit),
        ([extra], []) if *extra == typed[same_start - 1] => meant.len() >= 3,
        ([_], []) => meant.len() >= 4 && same_end > 0,
        ([wrong], [right]) => meant.len() >= 5 && are_confused(*wrong, *right),
        _ => false,
    }
}

/// Whether the letters are both vowels, or lie side by side on a keyboard.
fn are_confused(a: char, b: char) -> bool {
    const KEYS: &str = "qwertyuiop asdfghjkl zxcvbnm";
    let are_neighbours = KEYS.find(a).zip(KEYS.find(b)).is_some_and(|(a, b)| a.abs_diff(b) == 1);
    are_neighbours || [a, b].iter().all(|&letter| "aeiou".contains(letter))
}
