//! The forms for 256 bits, where CLIF has no word for the instruction that is wanted.
//!
//! Each is written as a *carrier*: a CLIF instruction with the same operands, which Cranelift is known to turn into
//! one machine instruction. Its source location tags it, and the widening pass puts the real one in its place, with
//! the registers that Cranelift chose. Such CLIF means nothing until it is widened.

use cranelift::codegen::cursor::Cursor;
use cranelift::codegen::ir::{InstBuilder, SourceLoc, Value, types};
use iced_x86::Code;

use super::substitute::{Carrier, Substitute};
use crate::codegen::clif::{Address, Clif, Forms, memory, multiply_high_in_halves};
use crate::lower::{Lane, Prim, Resize, Shift};

pub(crate) struct Carriers {
    pub streaming: bool,
}

/// Which operands stay 128 bits wide, a bit for each.
const ALL_WIDE: u8 = 0;
const FIRST: u8 = 1;
const SECOND: u8 = 2;
const THIRD: u8 = 4;

fn tagged<T>(clif: &mut Clif<'_>, substitute: Substitute, emit: impl FnOnce(&mut Clif<'_>) -> T) -> T {
    clif.cursor.set_srcloc(SourceLoc::new(clif.substitutes.len() as u32));
    clif.substitutes.push(substitute);
    let result = emit(clif);
    clif.cursor.set_srcloc(SourceLoc::default());
    result
}

fn unary(clif: &mut Clif<'_>, code: Code, narrow: u8, immediate: Option<u8>, value: Value) -> Value {
    let value = clif.view(value, Lane::I32);
    tagged(clif, Substitute { carrier: Carrier::Unary, code, narrow, immediate }, |clif| clif.cursor.ins().iabs(value))
}

fn binary(clif: &mut Clif<'_>, code: Code, narrow: u8, immediate: Option<u8>, pair: [Value; 2]) -> Value {
    let [a, b] = pair.map(|value| clif.view(value, Lane::I32));
    tagged(clif, Substitute { carrier: Carrier::Binary, code, narrow, immediate }, |clif| clif.cursor.ins().isub(a, b))
}

fn load(clif: &mut Clif<'_>, code: Code, narrow: u8, address: Address, lane: Lane) -> Value {
    tagged(clif, Substitute { carrier: Carrier::Load, code, narrow, immediate: None }, |clif| {
        clif.separate_load(address, lane)
    })
}

impl Forms for Carriers {
    fn load(&self, clif: &mut Clif<'_>, address: Address, lane: Lane, bytes: usize) -> Value {
        let (code, narrow) = match bytes {
            4 => (Code::VEX_Vmovd_xmm_rm32, FIRST),
            8 => (Code::VEX_Vmovq_xmm_xmmm64, FIRST),
            16 => (Code::VEX_Vmovdqu_xmm_xmmm128, FIRST),
            _ => (Code::VEX_Vmovups_ymm_ymmm256, ALL_WIDE),
        };
        load(clif, code, narrow, address, lane)
    }

    fn broadcast(&self, clif: &mut Clif<'_>, address: Address, lane: Lane) -> Value {
        let code = match lane.size() {
            1 => Code::VEX_Vpbroadcastb_ymm_xmmm8,
            2 => Code::VEX_Vpbroadcastw_ymm_xmmm16,
            4 => Code::VEX_Vpbroadcastd_ymm_xmmm32,
            _ => Code::VEX_Vpbroadcastq_ymm_xmmm64,
        };
        load(clif, code, ALL_WIDE, address, lane)
    }

    fn store(&self, clif: &mut Clif<'_>, (pointer, offset): Address, value: Value, bytes: usize) {
        if self.streaming && bytes == 32 {
            // Allocators align large arrays to 16 bytes only.
            let upper = self.down(clif, value, 16);
            self.store(clif, (pointer, offset), value, 16);
            return self.store(clif, (pointer, offset + 16), upper, 16);
        }
        let (code, narrow, immediate) = match (bytes, self.streaming) {
            (1, _) => (Code::VEX_Vpextrb_r32m8_xmm_imm8, SECOND, Some(0)),
            (2, _) => (Code::VEX_Vpextrw_r32m16_xmm_imm8, SECOND, Some(0)),
            (4, _) => (Code::VEX_Vmovd_rm32_xmm, SECOND, None),
            (8, _) => (Code::VEX_Vmovq_xmmm64_xmm, SECOND, None),
            (16, false) => (Code::VEX_Vmovdqu_xmmm128_xmm, SECOND, None),
            (16, true) => (Code::VEX_Vmovntdq_m128_xmm, SECOND, None),
            _ => (Code::VEX_Vmovups_ymmm256_ymm, ALL_WIDE, None),
        };
        let substitute = Substitute { carrier: Carrier::Store, code, narrow, immediate };
        tagged(clif, substitute, |clif| clif.cursor.ins().store(memory(), value, pointer, offset));
    }

    fn prefetch(&self, clif: &mut Clif<'_>, (pointer, offset): Address, any: Value) {
        let substitute =
            Substitute { carrier: Carrier::Store, code: Code::Prefetcht0_m8, narrow: FIRST | SECOND, immediate: None };
        tagged(clif, substitute, |clif| clif.cursor.ins().store(memory(), any, pointer, offset));
    }

    fn down(&self, clif: &mut Clif<'_>, value: Value, bytes: usize) -> Value {
        match bytes {
            16 => unary(clif, Code::VEX_Vextracti128_xmmm128_ymm_imm8, FIRST, Some(1), value),
            _ => unary(clif, Code::VEX_Vpsrldq_ymm_ymm_imm8, ALL_WIDE, Some(bytes as u8), value),
        }
    }

    fn widen(&self, clif: &mut Clif<'_>, resize: Resize, value: Value, from: Lane, to: Lane) -> Value {
        let either = |signed, unsigned| if resize == Resize::Signed { signed } else { unsigned };
        let code = match (resize, from.size(), to.size()) {
            (Resize::Float, ..) => Code::VEX_Vcvtps2pd_ymm_xmmm128,
            (Resize::Integer, ..) => Code::VEX_Vcvtdq2pd_ymm_xmmm128,
            (Resize::Half, ..) => Code::VEX_Vcvtph2ps_ymm_xmmm128,
            (_, 1, 2) => either(Code::VEX_Vpmovsxbw_ymm_xmmm128, Code::VEX_Vpmovzxbw_ymm_xmmm128),
            (_, 1, 4) => either(Code::VEX_Vpmovsxbd_ymm_xmmm64, Code::VEX_Vpmovzxbd_ymm_xmmm64),
            (_, 1, _) => either(Code::VEX_Vpmovsxbq_ymm_xmmm32, Code::VEX_Vpmovzxbq_ymm_xmmm32),
            (_, 2, 4) => either(Code::VEX_Vpmovsxwd_ymm_xmmm128, Code::VEX_Vpmovzxwd_ymm_xmmm128),
            (_, 2, _) => either(Code::VEX_Vpmovsxwq_ymm_xmmm64, Code::VEX_Vpmovzxwq_ymm_xmmm64),
            _ => either(Code::VEX_Vpmovsxdq_ymm_xmmm128, Code::VEX_Vpmovzxdq_ymm_xmmm128),
        };
        unary(clif, code, SECOND, None, value)
    }

    fn narrow(&self, clif: &mut Clif<'_>, resize: Resize, pair: [Value; 2], to: Lane) -> Value {
        let (code, immediate) = match (resize, to.size()) {
            (Resize::Float, _) => (Code::VEX_Vcvtpd2ps_xmm_ymmm256, None),
            (Resize::Integer, _) => (Code::VEX_Vcvttpd2dq_xmm_ymmm256, None),
            (Resize::Half, _) => (Code::VEX_Vcvtps2ph_xmmm128_ymm_imm8, Some(0)),
            (_, 4) => (Code::VEX_Vshufps_ymm_ymm_ymmm256_imm8, Some(0x88)),
            (Resize::Signed, 2) => (Code::VEX_Vpackssdw_ymm_ymm_ymmm256, None),
            (Resize::Signed, _) => (Code::VEX_Vpacksswb_ymm_ymm_ymmm256, None),
            (Resize::Unsigned, 2) => (Code::VEX_Vpackusdw_ymm_ymm_ymmm256, None),
            (Resize::Unsigned, _) => (Code::VEX_Vpackuswb_ymm_ymm_ymmm256, None),
        };
        if matches!(resize, Resize::Signed | Resize::Unsigned) {
            // These work within each 128-bit half, which leaves the middle quarters crossed.
            let crossed = binary(clif, code, ALL_WIDE, immediate, pair);
            return unary(clif, Code::VEX_Vpermq_ymm_ymmm256_imm8, ALL_WIDE, Some(0xD8), crossed);
        }
        let low = unary(clif, code, FIRST, immediate, pair[0]);
        let high = if pair[1] == pair[0] { low } else { unary(clif, code, FIRST, immediate, pair[1]) };
        binary(clif, Code::VEX_Vinserti128_ymm_ymm_xmmm128_imm8, THIRD, Some(1), [low, high])
    }

    fn optional(&self, clif: &mut Clif<'_>, prim: Prim, lane: Lane, args: &[Value]) -> Value {
        let code = match (prim, lane.size()) {
            (Prim::ShiftEach(Shift::Left), 4) => Code::VEX_Vpsllvd_ymm_ymm_ymmm256,
            (Prim::ShiftEach(Shift::Left), 8) => Code::VEX_Vpsllvq_ymm_ymm_ymmm256,
            (Prim::ShiftEach(Shift::Right), 4) => Code::VEX_Vpsrlvd_ymm_ymm_ymmm256,
            (Prim::ShiftEach(Shift::Right), 8) => Code::VEX_Vpsrlvq_ymm_ymm_ymmm256,
            (Prim::ShiftEach(Shift::RightSigned), 4) => Code::VEX_Vpsravd_ymm_ymm_ymmm256,
            _ => unreachable!("no instruction is {prim:?} on {lane:?}"),
        };
        binary(clif, code, ALL_WIDE, None, [args[0], args[1]])
    }

    fn multiply_halves(&self, clif: &mut Clif<'_>, pair: [Value; 2], _: Lane) -> Value {
        binary(clif, Code::VEX_Vpmuludq_ymm_ymm_ymmm256, ALL_WIDE, None, pair)
    }

    fn multiply_high(&self, clif: &mut Clif<'_>, pair: [Value; 2], lane: Lane) -> Value {
        match lane {
            Lane::I16 => binary(clif, Code::VEX_Vpmulhuw_ymm_ymm_ymmm256, ALL_WIDE, None, pair),
            _ => multiply_high_in_halves(self, clif, pair, lane),
        }
    }

    /// The instruction overwrites its first operand. Cranelift only knows the form where that is a factor.
    fn fma(&self, clif: &mut Clif<'_>, [a, b, c]: [Value; 3], negated: [bool; 2], spare: usize) -> Value {
        use Code::*;
        #[rustfmt::skip]
        const CODES: [[[Code; 2]; 4]; 2] = [
            [
                [VEX_Vfmadd213ps_ymm_ymm_ymmm256, VEX_Vfmadd213pd_ymm_ymm_ymmm256],
                [VEX_Vfmsub213ps_ymm_ymm_ymmm256, VEX_Vfmsub213pd_ymm_ymm_ymmm256],
                [VEX_Vfnmadd213ps_ymm_ymm_ymmm256, VEX_Vfnmadd213pd_ymm_ymm_ymmm256],
                [VEX_Vfnmsub213ps_ymm_ymm_ymmm256, VEX_Vfnmsub213pd_ymm_ymm_ymmm256],
            ],
            [
                [VEX_Vfmadd231ps_ymm_ymm_ymmm256, VEX_Vfmadd231pd_ymm_ymm_ymmm256],
                [VEX_Vfmsub231ps_ymm_ymm_ymmm256, VEX_Vfmsub231pd_ymm_ymm_ymmm256],
                [VEX_Vfnmadd231ps_ymm_ymm_ymmm256, VEX_Vfnmadd231pd_ymm_ymm_ymmm256],
                [VEX_Vfnmsub231ps_ymm_ymm_ymmm256, VEX_Vfnmsub231pd_ymm_ymm_ymmm256],
            ],
        ];
        let signs = 2 * usize::from(negated[0]) + usize::from(negated[1]);
        let code = CODES[spare / 2][signs][usize::from(clif.type_of(a) == types::F64X2)];
        let [first, second, third] = [[a, b, c], [b, a, c], [c, a, b]][spare];
        let substitute = Substitute { carrier: Carrier::Ternary, code, narrow: ALL_WIDE, immediate: None };
        tagged(clif, substitute, |clif| clif.cursor.ins().fma(first, second, third))
    }
}
