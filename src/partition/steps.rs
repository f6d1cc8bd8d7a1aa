//! A program as steps, for a system that holds its arrays in blocks, as Dask does.
//!
//! A map runs on each block alone. Whatever moves elements between blocks is a *step*, which the host carries out in its
//! own way, and whose result later maps read by name.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::call::{Input, general_specialisation};
use crate::error::{Error, Result, error};
use crate::expr::{Argument, Call, Callee, Expr, Form, Op, Program, Reach, Reduction, TermId};
use crate::graph::{Action, Fold, Graph, NodeId, Reduce, Requirement};
use crate::typing::{check_before_writing, type_program};

/// The steps of a program, in order, and the map that gives its outputs from the variables and their results.
#[derive(Clone, Debug)]
pub struct Steps {
    /// Each may read the results of those before it.
    pub steps: Vec<Step>,
    /// A program without steps.
    pub rest: Expr,
    /// Its last outputs are bools, one for each of these, which is the error if that is true.
    pub errors: Vec<Error>,
}

/// One call that isn't element-wise.
#[derive(Clone, Debug)]
pub struct Step {
    /// What later maps call its result. No variable has that name.
    pub name: String,
    /// A map for each operand.
    pub operands: Vec<Expr>,
    /// The call alone, on operands that are named `x0`, `x1`, ….
    pub call: Expr,
    /// What it does with blocks.
    pub kind: StepKind,
}

/// How a [`Step`] reads its operands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StepKind {
    /// A map that reads all of the operands at these positions for each element. A list of constants has no operands.
    Lookup(Vec<usize>),
    /// A subscript or a `.T` of the first operand. If the index is an array, it is a lookup in that.
    Subscript,
    /// The number of elements along these axes of the operand. `None` is every axis.
    Size(Option<Vec<i64>>),
    /// A reduction over `axes`. The step's call keeps those, and the host drops them unless the program keeps them too.
    Fold {
        /// `None` is every axis.
        axes: Option<Vec<i64>>,
        /// Whether the folded axes stay, with length 1.
        keepdims: bool,
    },
}

impl Steps {
    /// The map that ends the program, for each output alone.
    pub fn outputs(&self) -> Vec<Expr> {
        let rest = self.rest.hashed().program;
        rest.outputs.iter().map(|&output| Expr::from_program(rest.pruned(&[output]))).collect()
    }

    /// Splits a program at its reductions, subscripts, lookups and lists.
    ///
    /// # Errors
    ///
    /// Fails at a `diff`.
    pub fn of(expr: &Expr) -> Result<Self> {
        let source = expr.hashed().program;
        let source = source.pruned(&source.outputs);
        let mut names = Names::new(source.names().into_iter().map(|(name, _)| name));
        let (mut maps, mut steps) = (Program::default(), Vec::new());
        let mut moved = PrimaryMap::<TermId, TermId>::new();
        for (id, term) in source.terms.iter() {
            let operands: SmallVec<[_; 3]> = term.operands.iter().map(|&operand| moved[operand]).collect();
            let mut form = term.form.clone();
            if form.reach() != Reach::Element {
                let mut step = match form {
                    Form::List => constant(source.pruned(&[id])),
                    _ => step(form, operands.iter().map(|&operand| maps.pruned(&[operand])))
                        .map_err(|error| error.at(term.span))?,
                };
                step.name = names.fresh();
                form = Form::Name(step.name.as_str().into());
                steps.push(step);
                moved.push(maps.push(form, &[], term.span));
            } else {
                moved.push(maps.push_copy(term, &operands, term.span));
            }
        }
        let outputs: Vec<_> = source.outputs.iter().map(|&output| moved[output]).collect();
        Ok(Self { steps, rest: Expr::from_program(maps.pruned(&outputs)), errors: Vec::new() })
    }

    /// Spells the call of a [`StepKind::Fold`] out for inputs of these types, for when its axes are cut into blocks.
    ///
    /// The steps are sizes and plain folds. Such a fold runs on each block of its one operand, broadcast with the
    /// inputs, and then again on the results. No value is missing: an input `x` that has flags is read as its values
    /// and as `x.flags`, and if the result may be missing, the second output says where it is there.
    ///
    /// # Errors
    ///
    /// Fails if the call doesn't take these inputs, or needs a whole axis, as `argmin` does.
    pub fn of_fold(call: &Expr, inputs: &[Input<'_>]) -> Result<Self> {
        let mut graph = type_program(&call.hashed().program, &general_specialisation(inputs))?;
        check_before_writing(&mut graph)?;
        let (mut outputs, mut errors) =
            (graph.outputs.iter().map(|output| output.node).collect::<Vec<_>>(), Vec::new());
        for check in &graph.checks {
            if let Requirement::Never(fault) = check.requirement {
                outputs.push(check.node);
                errors.push(fault.error());
            }
        }
        let mut is_needed = SecondaryMap::<NodeId, bool>::new();
        outputs.iter().for_each(|&output| is_needed[output] = true);
        for id in graph.ids().rev() {
            if is_needed[id] {
                graph[id].sources().iter().for_each(|&operand| is_needed[operand] = true);
            }
        }
        let (mut names, mut steps) = (Names::new(graph.labels.iter().map(String::as_str)), Vec::new());
        let mut named = FxHashMap::<NodeId, String>::default();
        for id in graph.ids().filter(|&id| is_needed[id]) {
            let form = match &graph[id].action {
                Action::Size(_, axes) => {
                    Call::of_reduction(Reduction::Size).with("axis", Argument::Axes(axes.negative())).into()
                }
                Action::Reduce(reduce) => plain_fold(&graph, id, reduce)?.into(),
                _ => continue,
            };
            let operand = graph.to_program_from(&graph[id].operands[..1], &|id| named.get(&id).cloned());
            let mut step = step(form, [operand].into_iter())?;
            if let Action::Reduce(Reduce { fold: Fold::Op(op, identity), needs_elements: false, .. }) = graph[id].action
                && matches!(op, Op::Minimum | Op::Maximum | Op::FMin | Op::FMax)
            {
                step.call = with_initial(&step.call, Form::Literal(identity.to_weak()));
            }
            step.name = names.fresh();
            named.insert(id, step.name.clone());
            steps.push(step);
        }
        let rest = Expr::from_program(graph.to_program_from(&outputs, &|id| named.get(&id).cloned()));
        Ok(Self { steps, rest, errors })
    }
}

/// The call of a fold that can merge its own results.
fn plain_fold(graph: &Graph, id: NodeId, reduce: &Reduce) -> Result<Call> {
    let call = reduce.call(graph[id].dtype(), graph.shapes[reduce.domain].rank);
    let can_merge = match reduce.fold {
        Fold::Op(..) => true,
        Fold::Custom(_) => graph.as_constant(graph[id].operands[1]).is_some(),
        Fold::Position(_) => false,
    };
    if !can_merge {
        let what = if call.combiner().is_some() { "a `reduce` that leaves elements out" } else { "a position" };
        return Err(error!(Unsupported, "{what} can't be found across blocks")
            .with_help("rechunk the array, so that each folded axis is one block"));
    }
    Ok(call.with("where", None))
}

/// The call of a fold, which starts from this literal.
fn with_initial(call: &Expr, literal: Form) -> Expr {
    let mut program = Program::clone(&call.hashed().program);
    let fold = program.terms[program.outputs[0]].clone();
    let Form::Call(call) = fold.form else { unreachable!("{:?} is no fold", fold.form) };
    let initial = program.push(literal, &[], None);
    let started = program.push(call.with("initial", Argument::Values(1)).into(), &[fold.operands[0], initial], None);
    Expr::from_program(program.pruned(&[started]))
}

fn constant(list: Program) -> Step {
    Step {
        name: String::new(),
        operands: Vec::new(),
        call: Expr::from_program(list),
        kind: StepKind::Lookup(Vec::new()),
    }
}

/// A step that has no name yet.
fn step(mut form: Form, operands: impl ExactSizeIterator<Item = Program>) -> Result<Step> {
    let kind = match (form.reach(), &form) {
        (Reach::Fold, Form::Call(call)) if call.callee == Callee::Reduction(Reduction::Size) => {
            StepKind::Size(call.axes().map(Into::into))
        }
        (Reach::Fold, Form::Call(call)) => {
            let kind = StepKind::Fold { axes: call.axes().map(Into::into), keepdims: call.keepdims() };
            form = call.clone().with("keepdims", Argument::Flag(true)).into();
            kind
        }
        (Reach::Neighbours, _) => {
            return Err(
                error!(Unsupported, "`diff` can't run block by block").with_help("write `x[..., 1:] - x[..., :-1]`")
            );
        }
        (Reach::Table, _) => StepKind::Lookup(form.tables().map(|(position, _)| position).collect()),
        (Reach::Picked, _) => StepKind::Subscript,
        (Reach::Element | Reach::Fold, _) => unreachable!("{form:?} is no step"),
    };
    let mut call = Program::default();
    let names = (0..operands.len()).map(|index| call.push(Form::Name(format!("x{index}").into()), &[], None));
    let names: Vec<_> = names.collect();
    let output = call.push(form, &names, None);
    call.outputs.push(output);
    Ok(Step {
        name: String::new(),
        operands: operands.map(Expr::from_program).collect(),
        call: Expr::from_program(call),
        kind,
    })
}

/// Names for steps, which keep clear of those that are taken.
struct Names<'a> {
    taken: FxHashSet<&'a str>,
    count: usize,
}

impl<'a> Names<'a> {
    fn new(taken: impl Iterator<Item = &'a str>) -> Self {
        Self { taken: taken.collect(), count: 0 }
    }

    fn fresh(&mut self) -> String {
        loop {
            self.count += 1;
            let name = format!("step{}", self.count);
            if !self.taken.contains(name.as_str()) {
                return name;
            }
        }
    }
}
