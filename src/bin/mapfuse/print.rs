//! Arrays as text, laid out and shortened as NumPy does, with as many digits as tell a value from its neighbours.

use mapfuse::Array;

/// An array of more elements than this shows only the ends of each axis.
const THRESHOLD: usize = 1000;
const EDGE: usize = 3;
const LINE: usize = 75;

pub fn array(array: &Array) -> String {
    if array.as_bytes().is_empty() {
        return "[]".into();
    }
    let mut printer = Printer { array, is_shortened: array.scalars().len() > THRESHOLD, width: 0, text: String::new() };
    // The first pass finds the widest element.
    printer.axis(0, 0);
    printer.text.clear();
    printer.axis(0, 0);
    printer.text
}

struct Printer<'a> {
    array: &'a Array,
    is_shortened: bool,
    width: usize,
    text: String,
}

impl Printer<'_> {
    /// Writes the part whose indexes before `axis`, taken together in C order, are `prefix`.
    fn axis(&mut self, axis: usize, prefix: usize) {
        let shape = self.array.shape();
        let Some(&length) = shape.get(axis) else {
            let element =
                self.array.get(prefix).map(|value| format!("{value:>width$}", width = self.width)).unwrap_or_default();
            self.width = element.len();
            return self.text.push_str(&element);
        };
        let indexes: Vec<_> = match self.is_shortened && length > 2 * EDGE {
            true => (0..EDGE).map(Some).chain([None]).chain((length - EDGE..length).map(Some)).collect(),
            false => (0..length).map(Some).collect(),
        };
        self.text.push('[');
        for (position, index) in indexes.into_iter().enumerate() {
            let column = self.text.len() - self.text.rfind('\n').map_or(0, |end| end + 1);
            match (shape.len() - 1 - axis).max(usize::from(column + self.width + 1 + shape.len() > LINE)) {
                _ if position == 0 => {}
                0 => self.text.push(' '),
                breaks => self.text += &("\n".repeat(breaks) + &" ".repeat(axis + 1)),
            }
            match index {
                Some(index) => self.axis(axis + 1, prefix * length + index),
                None => self.text += "...",
            }
        }
        self.text.push(']');
    }
}
