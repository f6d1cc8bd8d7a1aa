//! Loops and branches in CLIF.

use cranelift::codegen::cursor::Cursor;
use cranelift::codegen::ir::condcodes::IntCC;
use cranelift::codegen::ir::{Block, BlockArg, InstBuilder, Type, Value};

use super::clif::Clif;

impl Clif<'_> {
    pub fn new_block(&mut self, parameters: impl IntoIterator<Item = Type>) -> (Block, Vec<Value>) {
        let block = self.cursor.func.dfg.make_block();
        (block, parameters.into_iter().map(|ty| self.cursor.func.dfg.append_block_param(block, ty)).collect())
    }

    /// A block with a parameter for each of these values.
    pub fn new_block_like(&mut self, values: &[Value]) -> (Block, Vec<Value>) {
        self.new_block(values.iter().map(|&value| self.type_of(value)).collect::<Vec<_>>())
    }

    /// Goes on in `block`.
    pub fn go_to(&mut self, block: Block, arguments: &[Value]) {
        self.cursor.ins().jump(block, &block_args(arguments));
        self.cursor.insert_block(block);
    }

    /// Starts a loop whose variables begin as `starts`.
    pub fn enter(&mut self, starts: &[Value]) -> (Block, Vec<Value>) {
        let (head, variables) = self.new_block_like(starts);
        self.go_to(head, starts);
        (head, variables)
    }

    /// Goes to `target` if `condition` holds, and on in a new block if not.
    pub fn branch(&mut self, condition: Value, target: Block, arguments: &[Value]) {
        let (next, _) = self.new_block([]);
        self.cursor.ins().brif(condition, target, &block_args(arguments), next, &[]);
        self.cursor.insert_block(next);
    }

    /// Goes to `target` if an integer is zero, and on in a new block if not.
    pub fn branch_unless(&mut self, condition: Value, target: Block, arguments: &[Value]) {
        let (next, _) = self.new_block([]);
        self.cursor.ins().brif(condition, next, &[], target, &block_args(arguments));
        self.cursor.insert_block(next);
    }

    /// Says that the current block seldom runs, which moves it out of the way.
    pub fn mark_as_cold(&mut self) {
        if let Some(block) = self.cursor.current_block() {
            self.cursor.func.layout.set_cold(block);
        }
    }

    /// Ends a loop, whose first variable counts up to `end`.
    pub fn repeat(&mut self, head: Block, mut variables: Vec<Value>, step: usize, end: Value) {
        variables[0] = self.cursor.ins().iadd_imm_u(variables[0], step as i64);
        let more = self.cursor.ins().icmp(IntCC::UnsignedLessThan, variables[0], end);
        self.branch(more, head, &variables);
    }
}

fn block_args(values: &[Value]) -> Vec<BlockArg> {
    values.iter().map(|&value| value.into()).collect()
}
