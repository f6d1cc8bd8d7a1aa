//! [`Expr`]: a program as a value. One that was built is a tree of shared steps, which is flattened on first use.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::str::FromStr;
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::{Form, Program, Term, TermId};
use crate::error::{Error, Result};
use crate::process::Once;

/// A program, before it meets the types of its inputs. Clones are cheap, and share their parts.
///
/// Parse one from text, or build one from [`_1`](crate::_1), [`_2`](crate::_2), …, numbers and operators. It displays as text that parses
/// back. In the builder, operators mean what they mean in Rust: on integers, `/` and `%` round toward zero.
///
/// ```
/// use mapfuse::{_1, _2, Expr};
///
/// let built = (_1 * _1 + _2 * _2).sqrt();
/// assert_eq!(built.to_string(), "sqrt(_1 * _1 + _2 * _2)");
/// let parsed: Expr = "where(x > 0, x, 0.01*x)".parse()?;
/// assert_eq!(parsed.names(), ["x"]);
/// # Ok::<(), mapfuse::Error>(())
/// ```
#[derive(Clone)]
pub struct Expr(Repr);

#[derive(Clone)]
enum Repr {
    Placeholder(usize),
    Hashed(Hashed),
    Built(Arc<Built>),
}

/// A step of the builder. Without a form, it lists outputs.
struct Built {
    form: Option<Form>,
    is_numpys: bool,
    operands: Vec<Expr>,
    hashed: Once<Hashed>,
}

/// A program with its hash, so that finding it in a cache costs little.
#[derive(Clone)]
pub(crate) struct Hashed {
    pub program: Arc<Program>,
    hash: u64,
}

impl From<Program> for Hashed {
    fn from(program: Program) -> Self {
        Self { hash: FxBuildHasher.hash_one(&program), program: Arc::new(program) }
    }
}

impl PartialEq for Hashed {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && (Arc::ptr_eq(&self.program, &other.program) || self.program == other.program)
    }
}

impl Eq for Hashed {}

impl Hash for Hashed {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl Drop for Built {
    /// Unlinks operands in a loop, since a long chain would overflow the stack.
    fn drop(&mut self) {
        while let Some(operand) = self.operands.pop() {
            if let Repr::Built(built) = operand.0
                && let Some(mut built) = Arc::into_inner(built)
            {
                self.operands.append(&mut built.operands);
            }
        }
    }
}

impl Expr {
    /// The input at `index`, counted from 0: `Expr::input(0)` is [`_1`](crate::_1).
    pub const fn input(index: usize) -> Self {
        Self(Repr::Placeholder(index))
    }

    pub(super) fn apply(form: Form, operands: Vec<Self>) -> Self {
        Self::built(Some(form), operands)
    }

    pub(super) fn built(form: Option<Form>, operands: Vec<Self>) -> Self {
        Self(Repr::Built(Arc::new(Built { form, is_numpys: false, operands, hashed: Once::new() })))
    }

    /// A parsed term on other operands.
    pub(super) fn like(term: &Term, operands: Vec<Self>) -> Self {
        let form = Some(term.form.clone().with_spans(false));
        Self(Repr::Built(Arc::new(Built { form, is_numpys: term.is_numpys, operands, hashed: Once::new() })))
    }

    pub(crate) fn from_program(program: Program) -> Self {
        Self(Repr::Hashed(program.into()))
    }

    pub(crate) fn hashed(&self) -> Hashed {
        match &self.0 {
            Repr::Hashed(hashed) => hashed.clone(),
            Repr::Built(built) => built.hashed.get_or_init(|| self.flatten().into()).clone(),
            Repr::Placeholder(_) => self.flatten().into(),
        }
    }

    /// Where a shared part lives, which tells it from an equal one.
    fn address(&self) -> Option<usize> {
        match &self.0 {
            Repr::Placeholder(_) => None,
            Repr::Hashed(hashed) => Some(Arc::as_ptr(&hashed.program).addr()),
            Repr::Built(built) => Some(Arc::as_ptr(built).addr()),
        }
    }

    fn flatten(&self) -> Program {
        let mut flattener = Flattener::default();
        let mut lists = vec![self];
        // A list that holds itself twice over, again and again, ends at the limit instead of filling memory.
        while let Some(expr) = lists.pop().filter(|_| flattener.program.outputs.len() <= crate::limits::OPERATIONS.most)
        {
            match &expr.0 {
                Repr::Built(built) if built.form.is_none() => lists.extend(built.operands.iter().rev()),
                _ => {
                    let outputs = flattener.add(expr);
                    flattener.program.outputs.extend(outputs);
                }
            }
        }
        flattener.program
    }
}

#[derive(Default)]
struct Flattener {
    program: Program,
    done: FxHashMap<usize, SmallVec<[TermId; 1]>>,
}

impl Flattener {
    /// Adds what isn't there yet of `root`, and returns its outputs.
    fn add(&mut self, root: &Expr) -> SmallVec<[TermId; 1]> {
        let mut values: Vec<SmallVec<[TermId; 1]>> = Vec::new();
        let mut stack = vec![(root, false)];
        while let Some((expr, operands_done)) = stack.pop() {
            if let Some(known) = expr.address().and_then(|address| self.done.get(&address)) {
                values.push(known.clone());
                continue;
            }
            let outputs = match &expr.0 {
                Repr::Placeholder(index) => [self.program.push(Form::Placeholder(*index), &[], None)].into(),
                Repr::Hashed(hashed) => self.splice(&hashed.program),
                Repr::Built(built) if !operands_done => {
                    stack.push((expr, true));
                    stack.extend(built.operands.iter().rev().map(|operand| (operand, false)));
                    continue;
                }
                Repr::Built(built) => {
                    let first = values.len() - built.operands.len();
                    let ids: Vec<_> = values.drain(first..).map(|outputs| outputs[outputs.len() - 1]).collect();
                    let term = |form| Term { form, operands: ids[..].into(), span: None, is_numpys: built.is_numpys };
                    [built.form.clone().map_or_else(|| ids[ids.len() - 1], |form| self.program.terms.push(term(form)))]
                        .into()
                }
            };
            self.done.extend(expr.address().map(|address| (address, SmallVec::clone(&outputs))));
            values.push(outputs);
        }
        values.pop().unwrap_or_default()
    }

    /// Appends a parsed program. Its spans go, since they would point into one text of several.
    fn splice(&mut self, other: &Program) -> SmallVec<[TermId; 1]> {
        let mut moved = PrimaryMap::<TermId, TermId>::new();
        for term in other.terms.values() {
            let operands: SmallVec<[_; 3]> = term.operands.iter().map(|&id| moved[id]).collect();
            moved.push(self.program.push_copy(term, &operands, None));
        }
        other.outputs.iter().map(|&id| moved[id]).collect()
    }
}

impl FromStr for Expr {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Program::parse(text).map(Self::from_program)
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.hashed().program.fmt(f)
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Expr({self})")
    }
}
