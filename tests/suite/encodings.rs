//! Random programs on arrays that are stored in every way. Each call is prepared once and run twice, the second time on
//! other memory with other values.

use mapfuse::internal::{Event, Knobs, Tally, reference_on_library_kernels, with_knobs};
use mapfuse::{Array, DType, Input, Kernel, Prepared, Scalar, View, ViewMut};

use crate::agreement::{assert_same, compile, random_array, tiny_knobs, unless_refused, ways};
use crate::layouts::Layout;
use crate::programs::{Programs, random_dtype};
use crate::random::Random;
use crate::shrinking::count_that_run;

/// What fills the memory around an array's elements.
const PADDING: u8 = 0xA5;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Encoding {
    Plain,
    /// One byte off its alignment.
    Skewed,
    Swapped,
    /// Packed, from this bit on.
    Bits(usize),
}

/// How an array is stored.
#[derive(Clone, Debug)]
struct Storage {
    dtype: DType,
    layout: Layout,
    encoding: Encoding,
}

impl Storage {
    fn random(random: &mut Random, dtype: DType, shape: &[usize], may_have_gaps: bool) -> Self {
        let encoding = match random.below(6) {
            2.. if dtype == DType::Bool => Encoding::Bits(random.below(70)),
            4 => Encoding::Skewed,
            5 => Encoding::Swapped,
            _ => Encoding::Plain,
        };
        // With no choices left, a layout is C order.
        let layout = match may_have_gaps && random.below(2) == 1 {
            true => Layout::random(random, shape),
            false => Layout::random(&mut Random::guided(&[]), shape),
        };
        Self { dtype, layout, encoding }
    }

    fn blank(&self) -> Vec<u8> {
        vec![PADDING; 16 + self.layout.span * self.dtype.size()]
    }

    /// Each element's first bit in the memory.
    fn first_bits(&self) -> impl Iterator<Item = usize> {
        self.layout.places().into_iter().map(|place| match self.encoding {
            Encoding::Bits(offset) => offset + place,
            encoding => 8 * (usize::from(encoding == Encoding::Skewed) + place * self.dtype.size()),
        })
    }

    /// Each part of a complex number is swapped on its own.
    fn swap(&self, element: &mut [u8]) {
        if self.encoding == Encoding::Swapped {
            element.chunks_mut(self.dtype.size() >> u8::from(self.dtype.is_complex())).for_each(<[u8]>::reverse);
        }
    }

    fn holding(&self, values: impl Iterator<Item = Scalar>) -> Vec<u8> {
        let mut memory = self.blank();
        for (bit, value) in self.first_bits().zip(values) {
            if let Encoding::Bits(_) = self.encoding {
                memory[bit / 8] = memory[bit / 8] & !(1 << (bit % 8)) | (value.to_bits() as u8) << (bit % 8);
                continue;
            }
            let element = &mut memory[bit / 8..][..self.dtype.size()];
            element.copy_from_slice(&value.to_bits().to_le_bytes()[..self.dtype.size()]);
            self.swap(element);
        }
        memory
    }

    /// The elements. All memory around them must be as it was.
    fn read(&self, memory: &[u8]) -> Array {
        let value = |bit: usize| {
            if let Encoding::Bits(_) = self.encoding {
                return Scalar::from(memory[bit / 8] >> (bit % 8) & 1 == 1);
            }
            let (mut bytes, size) = ([0; 16], self.dtype.size());
            bytes[..size].copy_from_slice(&memory[bit / 8..][..size]);
            self.swap(&mut bytes[..size]);
            Scalar::from_bits(self.dtype, u128::from_le_bytes(bytes))
        };
        let values: Vec<_> = self.first_bits().map(value).collect();
        assert!(self.holding(values.iter().copied()) == memory, "a run wrote beside the elements of {self:?}");
        Array::from_scalars(self.dtype, &self.layout.shape, &values).unwrap()
    }

    fn bytes(&self) -> std::ops::Range<usize> {
        let start = usize::from(self.encoding == Encoding::Skewed);
        start..start + self.layout.span * self.dtype.size()
    }

    fn view<'a>(&self, memory: &'a [u8]) -> View<'a> {
        let flat = match self.encoding {
            Encoding::Bits(offset) => View::from_bits(memory, offset, self.layout.span),
            _ => View::from_bytes(&memory[self.bytes()], self.dtype),
        };
        let view = self.layout.view(flat.unwrap());
        if self.encoding == Encoding::Swapped { view.byte_swapped() } else { view }
    }

    fn view_mut<'a>(&self, memory: &'a mut [u8]) -> ViewMut<'a> {
        let flat = match self.encoding {
            Encoding::Bits(offset) => ViewMut::from_bits(memory, offset, self.layout.span),
            _ => ViewMut::from_bytes(&mut memory[self.bytes()], self.dtype),
        };
        let view = self.layout.view_mut(flat.unwrap());
        if self.encoding == Encoding::Swapped { view.byte_swapped() } else { view }
    }
}

/// How an argument is stored: its values, and then its validity if it has one.
type Column = Vec<Storage>;

fn random_column(random: &mut Random, dtype: DType, shape: &[usize], has_flags: bool, may_have_gaps: bool) -> Column {
    let dtypes = [dtype].into_iter().chain(has_flags.then_some(DType::Bool));
    dtypes.map(|dtype| Storage::random(random, dtype, shape, may_have_gaps)).collect()
}

fn random_memory(random: &mut Random, columns: &[Column]) -> Vec<Vec<Vec<u8>>> {
    let mut filled =
        |storage: &Storage| storage.holding(random_array(random, storage.dtype, &storage.layout.shape).scalars());
    columns.iter().map(|column| column.iter().map(&mut filled).collect()).collect()
}

fn inputs<'a>(columns: &[Column], memory: &'a [Vec<Vec<u8>>], weak: i32) -> Vec<Input<'a>> {
    let input = |(column, memory): (&Column, &'a Vec<Vec<u8>>)| {
        let views = column.iter().zip(memory).map(|(storage, memory)| storage.view(memory));
        Input::from(views.reduce(|values, flags| values.with_validity(flags).unwrap()).unwrap())
    };
    columns.iter().zip(memory).map(input).chain([weak.into()]).collect()
}

/// Runs into new memory, and compares with the reference evaluator. Returns whether the values let it run.
fn agrees(kernel: &Kernel, prepared: &mut Option<Prepared>, inputs: &[Input<'_>], results: &[Column]) -> bool {
    let mut memory: Vec<Vec<_>> = results.iter().map(|column| column.iter().map(Storage::blank).collect()).collect();
    let mut outputs = Vec::new();
    for (column, memory) in results.iter().zip(&mut memory) {
        let views = column.iter().zip(memory).map(|(storage, memory)| storage.view_mut(memory));
        outputs.extend(views.reduce(|values, flags| values.with_validity(flags).unwrap()));
    }
    let prepared = prepared.get_or_insert_with(|| kernel.prepare(inputs, &outputs).unwrap());
    let ran = unless_refused(prepared.run(inputs, &mut outputs)).is_some();
    assert_eq!(kernel.run(inputs, &mut outputs).is_ok(), ran, "{kernel:?}");
    drop(outputs);
    let expected = unless_refused(reference_on_library_kernels(kernel, inputs));
    if !ran {
        assert!(expected.is_none(), "only the reference evaluator runs {kernel:?}");
        assert!(memory.iter().flatten().flatten().all(|&byte| byte == PADDING), "{kernel:?} failed, and wrote");
        return false;
    }
    // A rewrite may drop a step that the reference evaluator refuses.
    let Some(expected) = expected else { return false };
    for ((column, memory), expected) in results.iter().zip(&memory).zip(expected) {
        let found: Vec<_> = column.iter().zip(memory).map(|(storage, memory)| storage.read(memory)).collect();
        let flags = found.get(1).map(|flags| flags.as_slice::<bool>().unwrap());
        let is_there = |flags: Option<&[bool]>, index: usize| flags.is_none_or(|flags| flags[index]);
        let present = |array: &Array, flags| {
            let values: Vec<_> = array.scalars().enumerate().filter(|&(index, _)| is_there(flags, index)).collect();
            let (places, values): (Vec<_>, Vec<_>) = values.into_iter().unzip();
            (places, [Array::from_scalars(array.dtype(), &[values.len()], &values).unwrap()])
        };
        let (found, expected) = (present(&found[0], flags), present(&expected, expected.validity()));
        assert_eq!(found.0, expected.0, "{kernel:?} on {inputs:?} into {results:?}");
        assert_same(&found.1, &expected.1, &(kernel, inputs, results));
    }
    true
}

/// Programs for the paths that chance seldom takes.
const RARE: [&str; 13] = [
    "mean({}, by=u8(_2) % 5, groups=5)",
    "sum({}, by=u8(_2) % 3, groups=3, axis=0)",
    "where(_1 > 0, {}, _1)[(_1 > 0) | (_1 != _1)]",
    "any({} > 1)",
    "all({} > 1)",
    "all({} != 7, axis=-1)",
    "argmax({})",
    "argmax({} > 1)",
    "argmin(_1, axis=-1)",
    "isin({}, _2)",
    "t = exp(f32({})); t / max(t, axis=-1, keepdims=True, initial=0)",
    "t = {}; t - max(t, axis=-1, keepdims=True, initial=0)",
    "i8({}) < _4",
];

fn has_avx2() -> bool {
    cfg_select! {
        target_arch = "x86_64" => is_x86_feature_detected!("avx2"),
        _ => false,
    }
}

#[test]
fn random_programs_on_every_encoding() {
    static TALLY: Tally = Tally::new();
    static TINY: [Knobs; 2] = tiny_knobs(&TALLY);
    let property = |random: &mut Random| {
        let (with_indexing, with_series) = (random.below(4) == 3, random.below(3) == 2);
        let programs = Programs {
            with_indexing,
            with_series,
            with_iteration: random.below(6) == 5,
            ..Programs::new(4, random.below(2) == 1)
        };
        let shape = random.pick(&[&[5][..], &[70], &[700], &[3, 70], &[40, 2], &[30, 33], &[2, 3, 17]]);
        let mut column = |_| {
            let (dtype, has_flags) = (random_dtype(random), random.below(6) == 5);
            let own = &shape[random.pick(&[0, 0, 0, 0, 1])..];
            // The order of a float sum follows the layout, and the reference evaluator knows only C order.
            random_column(random, dtype, own, has_flags, !programs.with_reductions)
        };
        let columns = [0; 3].map(&mut column);
        let text = match random.below(4) {
            3 => random.pick(&RARE).replace("{}", &programs.expression(random, 1, 0)),
            _ => programs.text(random),
        };
        let (data, weak) = (&mut random.for_data(), random.pick(&[2, -1, 300]));
        let memory = [0; 2].map(|_| random_memory(data, &columns));
        let [first, moved] = memory.each_ref().map(|memory| inputs(&columns, memory, weak));

        let options = random.pick(&ways()).threads(3);
        let compiled = text.parse().and_then(|expr| compile(&expr, &first, &options));
        let Some(kernel) = unless_refused(compiled) else { return false };
        let kernel = with_knobs(kernel, &TINY[random.below(2)]);
        let Some(for_new_arrays) = unless_refused(kernel.prepare(&first, &[])) else { return false };
        // Other values would give a filter's result another length.
        let moved = if for_new_arrays.needs_measuring() { first.clone() } else { moved };
        let measured = for_new_arrays.measured(&first, &[], &mapfuse::Run::default());
        let Some(for_new_arrays) = unless_refused(measured) else { return false };
        let result = |layout: mapfuse::OutputLayout<'_>| {
            let has_flags = layout.may_be_missing || data.below(8) == 0;
            random_column(data, layout.dtype, layout.shape, has_flags, true)
        };
        let results: Vec<_> = for_new_arrays.outputs().map(result).collect();
        let mut prepared = None;
        agrees(&kernel, &mut prepared, &first, &results) & agrees(&kernel, &mut prepared, &moved, &results)
    };
    let ran = count_that_run(4000, property);
    assert!(ran > 1200, "{ran}");
    // Only a CPU with wide vectors searches rows without a loop.
    let is_possible = |event: &Event| !matches!(event, Event::RowSearch) || has_avx2();
    for event in Event::ALL.into_iter().filter(is_possible) {
        assert!(TALLY.of(event) > 10, "{event:?} happened {} times", TALLY.of(event));
    }
}
