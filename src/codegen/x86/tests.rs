//! The widening pass, from bytes to bytes.

use iced_x86::{Code, CpuidFeature};

use super::operands::for_width;
use super::substitute::{Carrier, Part, Substitute, Tagged};
use super::twins::{self, LISTED};
use super::{Refusal, listing, widen};
use crate::codegen::Width;

const RET: &str = "c3";
/// `vmovdqu xmm1, [rdi]`
const LOAD: &str = "c5 fa 6f 0f";
/// `vaddps xmm0, xmm0, xmm1`
const ADD: &str = "c5 f8 58 c1";
/// `vmovdqu [rdi], xmm0`
const STORE: &str = "c5 fa 7f 07";

fn bytes(instructions: &[&str]) -> Vec<u8> {
    instructions.iter().flat_map(|hex| hex.split(' ')).map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect()
}

/// The widened instructions, as text.
fn widened(instructions: &[&str], tagged: &[Tagged], width: Width) -> Result<Vec<String>, Refusal> {
    let (bytes, entry) = widen(&bytes(instructions), tagged, width)?;
    Ok(lines(&bytes, entry))
}

fn lines(bytes: &[u8], entry: usize) -> Vec<String> {
    listing(bytes, entry).lines().map(|line| line.trim_start().split_once("  ").unwrap().1.to_owned()).collect()
}

fn tagged_load(bytes: std::ops::Range<usize>) -> Tagged {
    let code = Code::VEX_Vmovups_ymm_ymmm256;
    Tagged {
        bytes,
        tag: 0,
        substitute: Substitute { carrier: Carrier::Load, code, parts: [Part::Whole; 3], immediate: None },
    }
}

/// Widens the instructions, with a store of their result after them.
fn widened_and_stored(instructions: &[&str], width: Width) -> (Vec<u8>, usize) {
    let start = bytes(instructions).len();
    let code = for_width(twins::STORE, width);
    let substitute = Substitute { carrier: Carrier::Store, code, parts: [Part::Whole; 3], immediate: None };
    let store = Tagged { bytes: start..start + 4, tag: 0, substitute };
    widen(&bytes(&[instructions, &[STORE, RET]].concat()), &[store], width).unwrap()
}

fn at_512_bits(instructions: &[&str]) -> Vec<String> {
    let (bytes, entry) = widened_and_stored(instructions, Width::Bits512);
    let lines = lines(&bytes, entry);
    lines[..lines.len() - ["store", "vzeroupper", "ret"].len()].to_vec()
}

#[test]
fn a_listed_instruction_becomes_its_twin() {
    let forms = [
        (Width::Bits256, ["c5 fc 58 c1", "c5 fc 11 07"]),
        (Width::Bits512, ["62 f1 7c 48 58 c1", "62 f1 7c 48 11 07"]),
    ];
    for (width, [add, store]) in forms {
        let (found, entry) = widened_and_stored(&[ADD], width);
        assert_eq!(found[entry..], bytes(&[add, store, "c5 f8 77", RET]));
    }
}

#[test]
fn twins_are_the_same_op_at_their_own_widths() {
    // AVX-512 spells these with a lane size, a mask register or a scale.
    let renamed = ["Vpand", "Vpandn", "Vpor", "Vpxor", "Vptest", "Vroundps", "Vroundpd"];
    for &narrow in LISTED {
        let mut instruction = iced_x86::Instruction::default();
        instruction.set_code(narrow);
        let [double, quadruple] = twins::twins(&instruction).unwrap();
        assert_eq!(format!("{double:?}"), format!("{narrow:?}").replace("xmm", "ymm").replace("128", "256"));
        let name = format!("{:?}", narrow.mnemonic());
        let is_renamed = renamed.contains(&&*name) || name.contains("lendv");
        assert_eq!(quadruple.mnemonic() != narrow.mnemonic(), is_renamed, "{quadruple:?}");
        assert!(format!("{quadruple:?}").contains("zmm"), "{quadruple:?}");
        let v4 = [CpuidFeature::AVX512F, CpuidFeature::AVX512BW, CpuidFeature::AVX512DQ];
        assert!(quadruple.cpuid_features().iter().all(|feature| v4.contains(feature)), "{quadruple:?}");
    }
}

#[test]
fn a_mask_stays_in_its_register_unless_a_vector_needs_it() {
    // `vcmpltps xmm2, xmm0, xmm1` and `vblendvps xmm0, xmm0, xmm1, xmm2`
    let compare = "c5 f8 c2 d1 01";
    let select = "c4 e3 79 4a c1 20";
    assert_eq!(at_512_bits(&[compare, select]), ["vcmpltps k1, zmm0, zmm1", "vblendmps zmm0{k1}, zmm0, zmm1"]);
    // `vpaddd xmm2, xmm2, xmm1` makes another value of the mask.
    let expected = [
        "vcmpltps k1, zmm0, zmm1",
        "vpmovm2d zmm2, k1",
        "vpaddd zmm2, zmm2, zmm1",
        "vpmovd2m k2, zmm2",
        "vblendmps zmm0{k2}, zmm0, zmm1",
    ];
    assert_eq!(at_512_bits(&[compare, "c5 e9 fe d1", select]), expected);
}

#[test]
fn a_spill_goes_to_an_upper_register() {
    // `vmovdqu [rsp], xmm0`, then the addition, and `vmulps xmm0, xmm0, [rsp]`
    let found = at_512_bits(&["c5 fa 7f 04 24", ADD, "c5 f8 59 04 24"]);
    assert_eq!(found, ["vmovups zmm16, zmm0", "vaddps zmm0, zmm0, zmm1", "vmulps zmm0, zmm0, zmm16"]);
}

#[test]
fn whatever_is_not_listed_refuses_the_loop() {
    let cases = [
        ("c5 f9 70 c1 1b", "vpshufd"),
        ("c5 fb 7c c1", "vhaddps"),
        ("c5 fa 58 c1", "vaddss"),
        ("0f 58 c1", "addps"),
        ("c5 f9 d7 c0", "vpmovmskb"),
        ("c5 f9 f2 c1", "vpslld xmm0, xmm0, xmm1"),
        ("ff 17", "call"),
        ("48 8d 44 24 10", "lea"),
        ("48 8b 45 10", "[rbp+0x10]"),
        ("48 29 c4", "sub rsp, rax"),
        (LOAD, "[rdi]"),
        ("c5 f8 58 07", "[rdi]"),
    ];
    for width in Width::ALL.into_iter().filter(|&width| width > Width::Bits128) {
        for (instruction, words) in cases {
            let refusal = widened(&[instruction, RET], &[], width).unwrap_err();
            assert!(refusal.contains(words), "{refusal}");
        }
    }
}

#[test]
fn each_carrier_must_be_found_once() {
    assert!(widened(&[LOAD, RET], &[tagged_load(0..4)], Width::Bits256).is_ok());
    for code in [[ADD, ADD, RET], [LOAD, LOAD, RET]] {
        assert!(widened(&code, &[tagged_load(0..8)], Width::Bits256).unwrap_err().contains("carrier"));
    }
}

#[test]
fn a_constant_is_repeated_to_the_full_width() {
    let constant = "00 01 02 03 04 05 06 07 08 09 0a 0b 0c 0d 0e 0f";
    // `vmovdqu xmm0, [rip+1]`, and a store of it in the frame
    let code = bytes(&["c5 fa 6f 05 06 00 00 00", "c5 fa 7f 04 24", RET, constant]);
    let (found, entry) = widen(&code, &[], Width::Bits256).unwrap();
    assert_eq!(found[..entry], bytes(&[constant; 2]));
}

#[test]
fn a_large_frame_touches_each_of_its_pages() {
    // `sub rsp, 0x1000` and `vmovdqu [rsp+0x10], xmm0`
    let found = widened(&["48 81 ec 00 10 00 00", "c5 fa 7f 44 24 10", RET], &[], Width::Bits256).unwrap();
    let probe = ["sub rsp, 0xfe0", "or dword ptr [rsp], 0"];
    assert_eq!(found[1..7], [&probe[..], &probe, &["sub rsp, 0x40", "vmovups [rsp+0x20], ymm0"]].concat());
}

#[test]
fn a_load_is_merged_only_if_its_register_is_dead() {
    // `vmulps xmm1, xmm0, xmm0` overwrites the loaded register, and `vmulps xmm1, xmm0, xmm1` reads it first.
    let [dead, read] = ["c5 f8 59 c8", "c5 f8 59 c9"]
        .map(|next| widened(&[LOAD, ADD, next, "c5 fa 7f 0c 24", RET], &[tagged_load(0..4)], Width::Bits256).unwrap());
    assert_eq!(dead[0], "vaddps ymm0, ymm0, [rdi]");
    assert_eq!(read[..2], ["vmovups ymm1, [rdi]", "vaddps ymm0, ymm0, ymm1"]);
}
