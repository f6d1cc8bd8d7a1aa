//! What the table says of each function.

#[derive(Clone, Copy)]
pub(crate) struct Row {
    /// Every name that the parser takes. The printer uses the first.
    pub names: &'static [&'static str],
    pub parameters: &'static [Parameter],
    pub reach: Reach,
    pub nulls: NullRule,
    pub doc: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Parameter {
    pub name: &'static str,
    /// Another keyword for it.
    pub alias: Option<&'static str>,
    pub role: Role,
    pub passing: Passing,
}

/// What an argument is, and what its function does with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// A value that is broadcast with the other paired ones.
    Paired,
    /// Paired values in brackets.
    List,
    /// One or more paired values, which are all the arguments that are left.
    Rest,
    /// A paired value, or a tuple of them.
    Tuple,
    /// Values without axes, for the two ends of each axis: one for all, one pair for all, or a pair for each.
    Ends,
    /// A value of which any element may be read for each result.
    Table,
    /// A table, or several in brackets.
    Tables,
    /// A value without axes.
    Single,
    /// A literal integer or a dimension's name in quotes, or several in brackets.
    Axes,
    Integer,
    Flag,
    DType,
    /// One of these words, in quotes. The first is the default.
    Word(&'static [&'static str]),
    /// A `lambda` of two parameters.
    Combiner,
    /// A `lambda` over a state, which may also read values from around it. Those are paired, or else tables.
    Step,
}

/// How an argument is given, as in Python.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Passing {
    /// Required, and only by position.
    Operand,
    Required,
    Optional,
    /// Optional, and only by keyword.
    Keyword,
}

/// Which elements of its operands each element of a result needs. A host that holds an array in pieces goes by this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    /// The one in its own place.
    Element,
    /// The element in its own place of each paired operand, and any element of a table.
    Table,
    /// The elements near its place, in the first operand.
    Neighbours,
    /// One in another place, which a subscript picks from the first operand.
    Picked,
    /// All along some axes.
    Fold,
    /// Any that has its key. The keys' axes give way to one of groups.
    Groups,
    /// Its own and all before it, along one axis.
    Scan,
    /// Any one of several arrays, which are laid end to end.
    Joined,
}

/// Where a result is missing, if its operands may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NullRule {
    /// Wherever an operand is. A table may have no missing value.
    Strict,
    /// As `Strict`, and this harmless value stands under each null, where garbage could be a slow argument.
    Masked(i8, Garbage),
    /// As `Strict`, and an element that is missing takes no step.
    Idles,
    /// On bools, Kleene's *and*: false wins over missing. On other values it is `Strict`.
    And,
    /// On bools, Kleene's *or*: true wins over missing. On other values it is `Strict`.
    Or,
    /// Where the condition is, or the branch that it picks. These are their positions.
    Choice { condition: usize, yes: usize, no: usize },
    /// As a chain of choices, from conditions, their branches and a default.
    FirstChoice,
    /// Nowhere, since the result says where the operand is missing.
    Test,
    /// Only where every operand is.
    FirstPresent,
    /// Where the first operand is, or equals the second. It makes missing values even of plain operands.
    Sentinel,
    /// Wherever one of the neighbours is that go into it.
    Neighbours,
    /// Where the element is that it comes from, or the index that picks that.
    Moved,
    /// The function skips what is missing, and its result is missing if nothing is left.
    Skips,
    /// The function skips what is missing, and always has a value.
    Counts,
    /// Its state steps over what is missing, and that element's result stays missing.
    StepsOver,
    /// The function takes what is missing for NaN, and its result is missing where too little is left for an answer.
    Fills,
    /// Where the element is that it comes from. What it shifts in is missing, unless it is given a value for that.
    Joined,
    /// The function looks at no element.
    Ignores,
}

/// The operands for which a [`NullRule::Masked`] function minds garbage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Garbage {
    Any,
    /// Only if none is a float.
    Integers,
    Complex,
    /// Any, unless the exponent is a literal 2.
    UnlessSquared,
}

impl Parameter {
    pub(super) const fn new(name: &'static str, role: Role, passing: Passing) -> Self {
        Self { name, alias: None, role, passing }
    }

    pub fn is_required(&self) -> bool {
        match self.passing {
            Passing::Operand | Passing::Required => true,
            Passing::Optional | Passing::Keyword => false,
        }
    }
}
