//! Constants that a loop on Arm loads from its frame.
//!
//! Cranelift builds a vector of equal lanes in an integer register there, in up to five instructions. A polynomial would
//! spend more on its coefficients than on its terms. So each constant is built once, on entry, and each use is one load.

use cranelift::codegen::cursor::{Cursor, FuncCursor};
use cranelift::codegen::ir::{Constant, InstBuilder, StackSlot, StackSlotData, StackSlotKind, Type, Value, types};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(super) struct FrameConstants(FxHashMap<Constant, StackSlot>);

impl FrameConstants {
    pub fn load(&mut self, cursor: &mut FuncCursor<'_>, ty: Type, constant: Constant) -> Value {
        let slot = *self.0.entry(constant).or_insert_with(|| store_on_entry(cursor, ty, constant));
        cursor.ins().stack_load(types::I64, ty, slot, 0)
    }
}

fn store_on_entry(cursor: &mut FuncCursor<'_>, ty: Type, constant: Constant) -> StackSlot {
    let alignment = ty.bytes().ilog2() as u8;
    let slot =
        cursor.func.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, ty.bytes(), alignment));
    let entry = cursor.func.layout.entry_block().expect("the entry block is made first");
    let mut on_entry = FuncCursor::new(cursor.func).at_first_insertion_point(entry);
    let value = on_entry.ins().vconst(ty, constant);
    on_entry.ins().stack_store(types::I64, value, slot, 0);
    slot
}
