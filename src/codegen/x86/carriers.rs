//! The forms for widened loops, where CLIF has no word for the instruction that is wanted.
//!
//! Each is written as a *carrier*: a CLIF instruction with the same operands, which Cranelift is known to turn into
//! one machine instruction. Its source location tags it, and the widening pass puts the real one in its place, with
//! the registers that Cranelift chose. Such CLIF means nothing until it is widened.
//!
//! At 512 bits every substitute has AVX-512's encoding, since only that can name the upper sixteen registers.

use cranelift::codegen::cursor::Cursor;
use cranelift::codegen::ir::{InstBuilder, SourceLoc, Value, types};
use iced_x86::Code::{self, *};
use smallvec::SmallVec;

use super::operands::{ByWidth, for_width};
use super::substitute::Part::{self, Half, Low, Whole};
use super::substitute::{Carrier, Substitute};
use super::twins::{LOAD, STORE};
use crate::codegen::Width;
use crate::codegen::abi::STREAMING_ALIGNMENT;
use crate::codegen::clif::{Address, Clif, Forms, PackChain, PartOrder, memory, multiply_high_in_halves};
use crate::lower::{Lane, Prim, Resize, Shift};

pub(crate) struct Carriers {
    pub width: Width,
    pub streaming: bool,
    pub has_slow_gathers: bool,
}

/// The instruction that is wanted.
#[derive(Clone, Copy)]
struct Wanted {
    code: Code,
    parts: [Part; 3],
    immediate: Option<u8>,
}

impl Wanted {
    fn new(code: Code) -> Self {
        Self { code, parts: [Whole; 3], immediate: None }
    }

    /// Says that an operand is only part of its register.
    fn part(mut self, operand: usize, part: Part) -> Self {
        self.parts[operand] = part;
        self
    }

    fn immediate(self, immediate: u8) -> Self {
        Self { immediate: Some(immediate), ..self }
    }

    fn tagged<T>(self, clif: &mut Clif<'_>, carrier: Carrier, emit: impl FnOnce(&mut Clif<'_>) -> T) -> T {
        clif.cursor.set_srcloc(SourceLoc::new(clif.substitutes.len() as u32));
        clif.substitutes.push(Substitute { carrier, code: self.code, parts: self.parts, immediate: self.immediate });
        let result = emit(clif);
        clif.cursor.set_srcloc(SourceLoc::default());
        result
    }

    fn unary(self, clif: &mut Clif<'_>, value: Value) -> Value {
        let value = clif.view(value, Lane::I32);
        self.tagged(clif, Carrier::Unary, |clif| clif.cursor.ins().iabs(value))
    }

    fn binary(self, clif: &mut Clif<'_>, pair: [Value; 2]) -> Value {
        let [a, b] = pair.map(|value| clif.view(value, Lane::I32));
        self.tagged(clif, Carrier::Binary, |clif| clif.cursor.ins().isub(a, b))
    }

    /// The instruction overwrites its first operand. All three must be floats of one type.
    fn ternary(self, clif: &mut Clif<'_>, [a, b, c]: [Value; 3]) -> Value {
        self.tagged(clif, Carrier::Ternary, |clif| clif.cursor.ins().fma(a, b, c))
    }

    /// The instruction moves 64 bits to a scalar register. If it takes a lane, that is the second.
    fn scalar(self, clif: &mut Clif<'_>, value: Value) -> Value {
        let value = clif.view(value, Lane::I64);
        self.tagged(clif, Carrier::Scalar, |clif| clif.cursor.ins().extractlane(value, 1))
    }

    fn load(self, clif: &mut Clif<'_>, address: Address, lane: Lane) -> Value {
        self.tagged(clif, Carrier::Load, |clif| clif.separate_load(address, lane))
    }

    fn store(self, clif: &mut Clif<'_>, (pointer, offset): Address, value: Value) {
        self.tagged(clif, Carrier::Store, |clif| clif.cursor.ins().store(memory(), value, pointer, offset));
    }
}

impl Carriers {
    fn pick(&self, codes: ByWidth) -> Wanted {
        Wanted::new(for_width(codes, self.width))
    }

    /// Moves one of a register's runs of 128 bits to its low end.
    fn extract(&self, clif: &mut Clif<'_>, value: Value, run: usize) -> Value {
        let wanted = self.pick([VEX_Vextracti128_xmmm128_ymm_imm8, EVEX_Vextracti32x4_xmmm128_k1z_zmm_imm8]);
        wanted.part(0, Low).immediate(run as u8).unary(clif, value)
    }

    /// Puts a register's even runs of 64 bits before its odd ones.
    fn evens_first(&self, clif: &mut Clif<'_>, value: Value) -> Value {
        match self.width {
            // The pass adds the operand with the indexes.
            Width::Bits512 => Wanted::new(EVEX_Vpermq_zmm_k1z_zmm_zmmm512b64).unary(clif, value),
            _ => Wanted::new(VEX_Vpermq_ymm_ymmm256_imm8).immediate(0xD8).unary(clif, value),
        }
    }

    /// Puts 256 bits in order after so many `packs`. The lower half then has a run from the lower half of each source,
    /// and the upper half the others, so the runs are taken from the two by turns.
    fn uncrossed(&self, clif: &mut Clif<'_>, crossed: Value, packs: u32) -> Value {
        let paired = self.evens_first(clif, crossed);
        match packs {
            1 => paired,
            2 => Wanted::new(VEX_Vpshufd_ymm_ymmm256_imm8).immediate(0xD8).unary(clif, paired),
            _ => {
                let by_turns = clif.bytes([0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15]);
                Wanted::new(VEX_Vpshufb_ymm_ymm_ymmm256).binary(clif, [paired, by_turns])
            }
        }
    }

    /// A gather of 256 bits in plain loads, each straight into its lane of one half.
    fn gather_by_loads(&self, clif: &mut Clif<'_>, table: Value, positions: Value, lane: Lane, scale: u8) -> Value {
        let halves = [positions, self.extract(clif, positions, 1)].map(|positions| {
            let mut found = None;
            for (place, position) in (0..).zip(scalars(clif, positions, lane)) {
                let offset = clif.cursor.ins().ishl_imm_u(position, i64::from(scale.ilog2()));
                let address = clif.cursor.ins().iadd(table, offset);
                found = Some(match found {
                    None => self.load(clif, (address, 0), lane, lane.size()),
                    Some(earlier) => insert(clif, earlier, place, address, lane),
                });
            }
            found.expect("a register has lanes")
        });
        Wanted::new(VEX_Vinserti128_ymm_ymm_xmmm128_imm8).part(2, Half).immediate(1).binary(clif, halves)
    }
}

/// The lanes of a register's lowest 128 bits, as unsigned scalars of 64 bits.
fn scalars(clif: &mut Clif<'_>, value: Value, lane: Lane) -> SmallVec<[Value; 4]> {
    let mut scalars = SmallVec::new();
    for code in [VEX_Vmovq_rm64_xmm, VEX_Vpextrq_rm64_xmm_imm8] {
        let long = Wanted::new(code).part(1, Low).scalar(clif, value);
        if lane == Lane::I64 {
            scalars.push(long);
            continue;
        }
        let low = clif.cursor.ins().ireduce(types::I32, long);
        scalars.push(clif.cursor.ins().uextend(types::I64, low));
        scalars.push(clif.cursor.ins().ushr_imm_u(long, 32));
    }
    scalars
}

/// Loads one lane of a register's lowest 128 bits.
fn insert(clif: &mut Clif<'_>, into: Value, place: u8, address: Value, lane: Lane) -> Value {
    let (code, ty) = match lane {
        Lane::I64 => (VEX_Vpinsrq_xmm_xmm_rm64_imm8, types::I64),
        _ => (VEX_Vpinsrd_xmm_xmm_rm32_imm8, types::I32),
    };
    let into = clif.view(into, lane);
    let element = clif.cursor.ins().load(ty, memory(), address, 0);
    let wanted = Wanted::new(code).part(0, Low).part(1, Low);
    wanted.tagged(clif, Carrier::Insert, |clif| clif.cursor.ins().insertlane(into, element, place))
}

impl Forms for Carriers {
    fn load(&self, clif: &mut Clif<'_>, address: Address, lane: Lane, bytes: usize) -> Value {
        let wanted = match bytes {
            _ if bytes == self.width.bytes() => self.pick(LOAD),
            32 => Wanted::new(EVEX_Vmovups_ymm_k1z_ymmm256).part(0, Half),
            16 => self.pick([VEX_Vmovdqu_xmm_xmmm128, EVEX_Vmovups_xmm_k1z_xmmm128]).part(0, Low),
            8 => self.pick([VEX_Vmovq_xmm_xmmm64, EVEX_Vmovq_xmm_xmmm64]).part(0, Low),
            4 => self.pick([VEX_Vmovd_xmm_rm32, EVEX_Vmovd_xmm_rm32]).part(0, Low),
            _ => unreachable!("no wide loop loads {bytes} bytes"),
        };
        wanted.load(clif, address, lane)
    }

    fn broadcast(&self, clif: &mut Clif<'_>, address: Address, lane: Lane) -> Value {
        let codes = match lane {
            Lane::I8 => [VEX_Vpbroadcastb_ymm_xmmm8, EVEX_Vpbroadcastb_zmm_k1z_xmmm8],
            Lane::I16 => [VEX_Vpbroadcastw_ymm_xmmm16, EVEX_Vpbroadcastw_zmm_k1z_xmmm16],
            Lane::I32 | Lane::F32 => [VEX_Vpbroadcastd_ymm_xmmm32, EVEX_Vpbroadcastd_zmm_k1z_xmmm32],
            Lane::I64 | Lane::F64 => [VEX_Vpbroadcastq_ymm_xmmm64, EVEX_Vpbroadcastq_zmm_k1z_xmmm64],
            Lane::Pair => [VEX_Vbroadcasti128_ymm_m128, EVEX_Vbroadcasti32x4_zmm_k1z_m128],
        };
        self.pick(codes).load(clif, address, lane)
    }

    fn store(&self, clif: &mut Clif<'_>, (pointer, offset): Address, value: Value, bytes: usize) {
        if self.streaming && bytes >= STREAMING_ALIGNMENT {
            // Allocators align large arrays to 16 bytes only.
            for run in 0..bytes / STREAMING_ALIGNMENT {
                let part = if run == 0 { value } else { self.extract(clif, value, run) };
                let address = (pointer, offset + (run * STREAMING_ALIGNMENT) as i32);
                self.pick([VEX_Vmovntdq_m128_xmm, EVEX_Vmovntdq_m128_xmm]).part(1, Low).store(clif, address, part);
            }
            return;
        }
        let low = |codes| self.pick(codes).part(1, Low);
        let wanted = match bytes {
            _ if bytes == self.width.bytes() => self.pick(STORE),
            32 => Wanted::new(EVEX_Vmovups_ymmm256_k1z_ymm).part(1, Half),
            16 => low([VEX_Vmovdqu_xmmm128_xmm, EVEX_Vmovups_xmmm128_k1z_xmm]),
            8 => low([VEX_Vmovq_xmmm64_xmm, EVEX_Vmovq_xmmm64_xmm]),
            4 => low([VEX_Vmovd_rm32_xmm, EVEX_Vmovd_rm32_xmm]),
            2 => low([VEX_Vpextrw_r32m16_xmm_imm8, EVEX_Vpextrw_r32m16_xmm_imm8]).immediate(0),
            1 => low([VEX_Vpextrb_r32m8_xmm_imm8, EVEX_Vpextrb_r32m8_xmm_imm8]).immediate(0),
            _ => unreachable!("no wide loop stores {bytes} bytes"),
        };
        wanted.store(clif, (pointer, offset), value);
    }

    fn gather(&self, clif: &mut Clif<'_>, table: Value, positions: Value, lane: Lane, [scale, _]: [u8; 2]) -> Value {
        if self.has_slow_gathers && self.width == Width::Bits256 {
            return self.gather_by_loads(clif, table, positions, lane, scale);
        }
        let wanted = self.pick(match lane {
            Lane::I32 => [VEX_Vpgatherdd_ymm_vm32y_ymm, EVEX_Vpgatherdd_zmm_k1_vm32z],
            _ => [VEX_Vpgatherqq_ymm_vm64y_ymm, EVEX_Vpgatherqq_zmm_k1_vm64z],
        });
        let [result, spare] =
            [(); 2].map(|()| wanted.tagged(clif, Carrier::Table, |clif| clif.separate_load((table, 0), Lane::F32)));
        let positions = clif.view(positions, Lane::F32);
        wanted.tagged(clif, Carrier::Gather(scale), |clif| clif.cursor.ins().fma(result, positions, spare))
    }

    fn prefetch(&self, clif: &mut Clif<'_>, address: Address, any: Value) {
        Wanted::new(Prefetcht0_m8).store(clif, address, any);
    }

    fn down(&self, clif: &mut Clif<'_>, value: Value, bytes: usize) -> Value {
        match bytes {
            32 => Wanted::new(EVEX_Vextracti64x4_ymmm256_k1z_zmm_imm8).part(0, Half).immediate(1).unary(clif, value),
            16 => self.extract(clif, value, 1),
            _ => self
                .pick([VEX_Vpsrldq_ymm_ymm_imm8, EVEX_Vpsrldq_zmm_zmmm512_imm8])
                .immediate(bytes as u8)
                .unary(clif, value),
        }
    }

    fn widen(&self, clif: &mut Clif<'_>, resize: Resize, value: Value, from: Lane, to: Lane) -> Value {
        self.pick(widening(resize, from, to))
            .part(1, if to.size() == 2 * from.size() { Half } else { Low })
            .unary(clif, value)
    }

    /// From a register, such an instruction takes twice the steps on Zen 3.
    fn load_widened(
        &self,
        clif: &mut Clif<'_>,
        address: Address,
        resize: Resize,
        [from, to]: [Lane; 2],
    ) -> Option<Value> {
        (self.width == Width::Bits256).then(|| self.pick(widening(resize, from, to)).load(clif, address, to))
    }

    fn narrow(&self, clif: &mut Clif<'_>, resize: Resize, pair: [Value; 2], to: Lane, chain: PackChain) -> Value {
        let wanted = match (resize, to.size()) {
            (Resize::Float, _) => self.pick([VEX_Vcvtpd2ps_xmm_ymmm256, EVEX_Vcvtpd2ps_ymm_k1z_zmmm512b64_er]),
            (Resize::Integer, _) => self.pick([VEX_Vcvttpd2dq_xmm_ymmm256, EVEX_Vcvttpd2dq_ymm_k1z_zmmm512b64_sae]),
            (Resize::Half, _) => {
                self.pick([VEX_Vcvtps2ph_xmmm128_ymm_imm8, EVEX_Vcvtps2ph_ymmm256_k1z_zmm_imm8_sae]).immediate(0)
            }
            (_, 4) => self.pick(SHUFFLE).immediate(0x88),
            (Resize::Signed, 2) => self.pick([VEX_Vpackssdw_ymm_ymm_ymmm256, EVEX_Vpackssdw_zmm_k1z_zmm_zmmm512b32]),
            (Resize::Signed, _) => self.pick([VEX_Vpacksswb_ymm_ymm_ymmm256, EVEX_Vpacksswb_zmm_k1z_zmm_zmmm512]),
            (Resize::Unsigned, 2) => self.pick([VEX_Vpackusdw_ymm_ymm_ymmm256, EVEX_Vpackusdw_zmm_k1z_zmm_zmmm512b32]),
            (Resize::Unsigned, _) => self.pick([VEX_Vpackuswb_ymm_ymm_ymmm256, EVEX_Vpackuswb_zmm_k1z_zmm_zmmm512]),
        };
        if matches!(resize, Resize::Signed | Resize::Unsigned) {
            // These work within each 128 bits, which leaves the two sources' parts shuffled together.
            let crossed = wanted.binary(clif, pair);
            return match self.width {
                Width::Bits512 => self.evens_first(clif, crossed),
                _ if chain.is_last => self.uncrossed(clif, crossed, chain.earlier + 1),
                _ => crossed,
            };
        }
        let low = wanted.part(0, Half).unary(clif, pair[0]);
        let high = if pair[1] == pair[0] { low } else { wanted.part(0, Half).unary(clif, pair[1]) };
        let insert = self.pick([VEX_Vinserti128_ymm_ymm_xmmm128_imm8, EVEX_Vinserti64x4_zmm_k1z_zmm_ymmm256_imm8]);
        insert.part(2, Half).immediate(1).binary(clif, [low, high])
    }

    fn part(&self, clif: &mut Clif<'_>, part: usize, pair: [Value; 2], to: Lane, order: PartOrder) -> Value {
        let wanted = match to {
            Lane::F32 => self.pick(SHUFFLE).immediate([0x88, 0xDD][part]),
            _ => self.pick(INTERLEAVE[1][part]),
        };
        let crossed = wanted.binary(clif, pair);
        if order == PartOrder::Any { crossed } else { self.evens_first(clif, crossed) }
    }

    fn join(&self, clif: &mut Clif<'_>, parts: [Value; 2], from: Lane, order: PartOrder) -> [Value; 2] {
        // `evens_first` rotates the two or three bits of each run's index. So once or twice more undoes it.
        let turns = match (order, self.width) {
            (PartOrder::Any, _) => 0,
            (_, Width::Bits512) => 2,
            _ => 1,
        };
        let crossed = parts.map(|part| (0..turns).fold(part, |part, _| self.evens_first(clif, part)));
        INTERLEAVE[usize::from(from.size() == 8)].map(|codes| self.pick(codes).binary(clif, crossed))
    }

    fn optional(&self, clif: &mut Clif<'_>, prim: Prim, lane: Lane, args: &[Value], spare: usize) -> Value {
        let wanted = match (prim, lane) {
            (Prim::ShiftEach(Shift::Left), Lane::I32) => {
                self.pick([VEX_Vpsllvd_ymm_ymm_ymmm256, EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32])
            }
            (Prim::ShiftEach(Shift::Left), Lane::I64) => {
                self.pick([VEX_Vpsllvq_ymm_ymm_ymmm256, EVEX_Vpsllvq_zmm_k1z_zmm_zmmm512b64])
            }
            (Prim::ShiftEach(Shift::Right), Lane::I32) => {
                self.pick([VEX_Vpsrlvd_ymm_ymm_ymmm256, EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32])
            }
            (Prim::ShiftEach(Shift::Right), Lane::I64) => {
                self.pick([VEX_Vpsrlvq_ymm_ymm_ymmm256, EVEX_Vpsrlvq_zmm_k1z_zmm_zmmm512b64])
            }
            (Prim::ShiftEach(Shift::RightSigned), Lane::I32) => {
                self.pick([VEX_Vpsravd_ymm_ymm_ymmm256, EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32])
            }
            (Prim::ShiftEach(Shift::RightSigned), Lane::I64) => Wanted::new(EVEX_Vpsravq_zmm_k1z_zmm_zmmm512b64),
            (Prim::ShiftEach(Shift::Left), Lane::I16) => Wanted::new(EVEX_Vpsllvw_zmm_k1z_zmm_zmmm512),
            (Prim::ShiftEach(Shift::Right), Lane::I16) => Wanted::new(EVEX_Vpsrlvw_zmm_k1z_zmm_zmmm512),
            (Prim::ShiftEach(Shift::RightSigned), Lane::I16) => Wanted::new(EVEX_Vpsravw_zmm_k1z_zmm_zmmm512),
            (Prim::ShiftBy(Shift::RightSigned, count), Lane::I64) => {
                Wanted::new(EVEX_Vpsraq_zmm_k1z_zmmm512b64_imm8).immediate(count as u8)
            }
            (Prim::Permute, Lane::I32) => self.pick([VEX_Vpermd_ymm_ymm_ymmm256, EVEX_Vpermd_zmm_k1z_zmm_zmmm512b32]),
            (Prim::Permute, Lane::I8) => {
                return Wanted::new(VEX_Vpshufb_ymm_ymm_ymmm256).binary(clif, [args[1], args[0]]);
            }
            (Prim::Permute, Lane::I64) => Wanted::new(EVEX_Vpermpd_zmm_k1z_zmm_zmmm512b64),
            (Prim::Mul, Lane::I64) => Wanted::new(EVEX_Vpmullq_zmm_k1z_zmm_zmmm512b64),
            (Prim::Min, Lane::I64) => Wanted::new(EVEX_Vpminsq_zmm_k1z_zmm_zmmm512b64),
            (Prim::Max, Lane::I64) => Wanted::new(EVEX_Vpmaxsq_zmm_k1z_zmm_zmmm512b64),
            (Prim::MinUnsigned, Lane::I64) => Wanted::new(EVEX_Vpminuq_zmm_k1z_zmm_zmmm512b64),
            (Prim::MaxUnsigned, Lane::I64) => Wanted::new(EVEX_Vpmaxuq_zmm_k1z_zmm_zmmm512b64),
            (Prim::LeadingZeros, Lane::I32) => Wanted::new(EVEX_Vplzcntd_zmm_k1z_zmmm512b32),
            (Prim::LeadingZeros, Lane::I64) => Wanted::new(EVEX_Vplzcntq_zmm_k1z_zmmm512b64),
            (Prim::ToFloat, Lane::F64) => Wanted::new(EVEX_Vcvtqq2pd_zmm_k1z_zmmm512b64_er),
            (Prim::UnsignedToFloat, Lane::F32) => Wanted::new(EVEX_Vcvtudq2ps_zmm_k1z_zmmm512b32_er),
            (Prim::UnsignedToFloat, Lane::F64) => Wanted::new(EVEX_Vcvtuqq2pd_zmm_k1z_zmmm512b64_er),
            (Prim::ToInt, Lane::I64) => Wanted::new(EVEX_Vcvttpd2qq_zmm_k1z_zmmm512b64_sae),
            (Prim::ToUnsigned, Lane::I32) => Wanted::new(EVEX_Vcvttps2udq_zmm_k1z_zmmm512b32_sae),
            (Prim::ToUnsigned, Lane::I64) => Wanted::new(EVEX_Vcvttpd2uqq_zmm_k1z_zmmm512b64_sae),
            (Prim::Scale, Lane::F32) => Wanted::new(EVEX_Vscalefps_zmm_k1z_zmm_zmmm512b32_er),
            (Prim::Scale, Lane::F64) => Wanted::new(EVEX_Vscalefpd_zmm_k1z_zmm_zmmm512b64_er),
            // It overwrites the first register of the table, which is then a load, and leaves the positions.
            (Prim::PermuteTwo, _) => {
                let operands = [1, 0, 2].map(|position| clif.view(args[position], Lane::F32));
                return Wanted::new(EVEX_Vpermt2d_zmm_k1z_zmm_zmmm512b32).ternary(clif, operands);
            }
            (Prim::Bitwise(table), _) => {
                let order = [[0, 1, 2], [1, 0, 2], [2, 0, 1]][spare];
                let operands = order.map(|position| clif.view(args[position], Lane::F32));
                let wanted =
                    Wanted::new(EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8).immediate(table.reordered(order).0);
                return wanted.ternary(clif, operands);
            }
            _ => unreachable!("no instruction is {prim:?} on {lane:?}"),
        };
        match *args {
            [a, b] => wanted.binary(clif, [a, b]),
            _ => wanted.unary(clif, args[0]),
        }
    }

    fn multiply_halves(&self, clif: &mut Clif<'_>, pair: [Value; 2], _: Lane) -> Value {
        self.pick([VEX_Vpmuludq_ymm_ymm_ymmm256, EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64]).binary(clif, pair)
    }

    fn multiply_high(&self, clif: &mut Clif<'_>, pair: [Value; 2], lane: Lane) -> Value {
        match lane {
            Lane::I16 => {
                self.pick([VEX_Vpmulhuw_ymm_ymm_ymmm256, EVEX_Vpmulhuw_zmm_k1z_zmm_zmmm512]).binary(clif, pair)
            }
            _ => multiply_high_in_halves(self, clif, pair, lane),
        }
    }

    /// Cranelift only knows the form that overwrites a factor.
    fn fma(&self, clif: &mut Clif<'_>, [a, b, c]: [Value; 3], negated: [bool; 2], spare: usize) -> Value {
        let signs = 2 * usize::from(negated[0]) + usize::from(negated[1]);
        let codes = FMA[spare / 2][signs][usize::from(clif.type_of(a) == types::F64X2)];
        self.pick(codes).ternary(clif, [[a, b, c], [b, a, c], [c, a, b]][spare])
    }
}

fn widening(resize: Resize, from: Lane, to: Lane) -> ByWidth {
    match (resize, from.size(), to.size()) {
        (Resize::Float, ..) => [VEX_Vcvtps2pd_ymm_xmmm128, EVEX_Vcvtps2pd_zmm_k1z_ymmm256b32_sae],
        (Resize::Integer, ..) => [VEX_Vcvtdq2pd_ymm_xmmm128, EVEX_Vcvtdq2pd_zmm_k1z_ymmm256b32_er],
        (Resize::Half, ..) => [VEX_Vcvtph2ps_ymm_xmmm128, EVEX_Vcvtph2ps_zmm_k1z_ymmm256_sae],
        (Resize::Signed, 1, 2) => [VEX_Vpmovsxbw_ymm_xmmm128, EVEX_Vpmovsxbw_zmm_k1z_ymmm256],
        (Resize::Signed, 1, 4) => [VEX_Vpmovsxbd_ymm_xmmm64, EVEX_Vpmovsxbd_zmm_k1z_xmmm128],
        (Resize::Signed, 1, 8) => [VEX_Vpmovsxbq_ymm_xmmm32, EVEX_Vpmovsxbq_zmm_k1z_xmmm64],
        (Resize::Signed, 2, 4) => [VEX_Vpmovsxwd_ymm_xmmm128, EVEX_Vpmovsxwd_zmm_k1z_ymmm256],
        (Resize::Signed, 2, 8) => [VEX_Vpmovsxwq_ymm_xmmm64, EVEX_Vpmovsxwq_zmm_k1z_xmmm128],
        (Resize::Signed, 4, 8) => [VEX_Vpmovsxdq_ymm_xmmm128, EVEX_Vpmovsxdq_zmm_k1z_ymmm256],
        (Resize::Unsigned, 1, 2) => [VEX_Vpmovzxbw_ymm_xmmm128, EVEX_Vpmovzxbw_zmm_k1z_ymmm256],
        (Resize::Unsigned, 1, 4) => [VEX_Vpmovzxbd_ymm_xmmm64, EVEX_Vpmovzxbd_zmm_k1z_xmmm128],
        (Resize::Unsigned, 1, 8) => [VEX_Vpmovzxbq_ymm_xmmm32, EVEX_Vpmovzxbq_zmm_k1z_xmmm64],
        (Resize::Unsigned, 2, 4) => [VEX_Vpmovzxwd_ymm_xmmm128, EVEX_Vpmovzxwd_zmm_k1z_ymmm256],
        (Resize::Unsigned, 2, 8) => [VEX_Vpmovzxwq_ymm_xmmm64, EVEX_Vpmovzxwq_zmm_k1z_xmmm128],
        (Resize::Unsigned, 4, 8) => [VEX_Vpmovzxdq_ymm_xmmm128, EVEX_Vpmovzxdq_zmm_k1z_ymmm256],
        _ => unreachable!("{from:?} can't be widened to {to:?}"),
    }
}

const SHUFFLE: ByWidth = [VEX_Vshufps_ymm_ymm_ymmm256_imm8, EVEX_Vshufps_zmm_k1z_zmm_zmmm512b32_imm8];

/// By the lane's size, and by the half of each 128 bits that is taken.
const INTERLEAVE: [[ByWidth; 2]; 2] = [
    [
        [VEX_Vpunpckldq_ymm_ymm_ymmm256, EVEX_Vpunpckldq_zmm_k1z_zmm_zmmm512b32],
        [VEX_Vpunpckhdq_ymm_ymm_ymmm256, EVEX_Vpunpckhdq_zmm_k1z_zmm_zmmm512b32],
    ],
    [
        [VEX_Vpunpcklqdq_ymm_ymm_ymmm256, EVEX_Vpunpcklqdq_zmm_k1z_zmm_zmmm512b64],
        [VEX_Vpunpckhqdq_ymm_ymm_ymmm256, EVEX_Vpunpckhqdq_zmm_k1z_zmm_zmmm512b64],
    ],
];

/// By whether the addend is overwritten, by the signs of the product and the addend, and by the lane type.
const FMA: [[[ByWidth; 2]; 4]; 2] = [
    [
        [
            [VEX_Vfmadd213ps_ymm_ymm_ymmm256, EVEX_Vfmadd213ps_zmm_k1z_zmm_zmmm512b32_er],
            [VEX_Vfmadd213pd_ymm_ymm_ymmm256, EVEX_Vfmadd213pd_zmm_k1z_zmm_zmmm512b64_er],
        ],
        [
            [VEX_Vfmsub213ps_ymm_ymm_ymmm256, EVEX_Vfmsub213ps_zmm_k1z_zmm_zmmm512b32_er],
            [VEX_Vfmsub213pd_ymm_ymm_ymmm256, EVEX_Vfmsub213pd_zmm_k1z_zmm_zmmm512b64_er],
        ],
        [
            [VEX_Vfnmadd213ps_ymm_ymm_ymmm256, EVEX_Vfnmadd213ps_zmm_k1z_zmm_zmmm512b32_er],
            [VEX_Vfnmadd213pd_ymm_ymm_ymmm256, EVEX_Vfnmadd213pd_zmm_k1z_zmm_zmmm512b64_er],
        ],
        [
            [VEX_Vfnmsub213ps_ymm_ymm_ymmm256, EVEX_Vfnmsub213ps_zmm_k1z_zmm_zmmm512b32_er],
            [VEX_Vfnmsub213pd_ymm_ymm_ymmm256, EVEX_Vfnmsub213pd_zmm_k1z_zmm_zmmm512b64_er],
        ],
    ],
    [
        [
            [VEX_Vfmadd231ps_ymm_ymm_ymmm256, EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er],
            [VEX_Vfmadd231pd_ymm_ymm_ymmm256, EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er],
        ],
        [
            [VEX_Vfmsub231ps_ymm_ymm_ymmm256, EVEX_Vfmsub231ps_zmm_k1z_zmm_zmmm512b32_er],
            [VEX_Vfmsub231pd_ymm_ymm_ymmm256, EVEX_Vfmsub231pd_zmm_k1z_zmm_zmmm512b64_er],
        ],
        [
            [VEX_Vfnmadd231ps_ymm_ymm_ymmm256, EVEX_Vfnmadd231ps_zmm_k1z_zmm_zmmm512b32_er],
            [VEX_Vfnmadd231pd_ymm_ymm_ymmm256, EVEX_Vfnmadd231pd_zmm_k1z_zmm_zmmm512b64_er],
        ],
        [
            [VEX_Vfnmsub231ps_ymm_ymm_ymmm256, EVEX_Vfnmsub231ps_zmm_k1z_zmm_zmmm512b32_er],
            [VEX_Vfnmsub231pd_ymm_ymm_ymmm256, EVEX_Vfnmsub231pd_zmm_k1z_zmm_zmmm512b64_er],
        ],
    ],
];
