//! Which known name a mistyped one was meant to be.
//!
//! A wrong suggestion is worse than none: `median` isn't `mean`, and `expit` isn't `exp`. So only a slip of the fingers
//! counts, and the shorter a word is, the fewer kinds of slip, since short names lie close together.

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
    let (typed_rest, meant_rest) = (&typed[same_start..], &meant[same_start..]);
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
