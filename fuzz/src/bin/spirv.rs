//! The SPIR-V reader, its lowering, and the passes that run in the host.
#![no_main]

use adamant_compiler::{Il, Options, build_il, compile_il, spirv};
use fastrand::Rng;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(module) = spirv::Module::read(bytes) else { return };
    // The header's word for the producer means nothing to the reader, so it makes these choices.
    let [flags, value] = [bytes[8], bytes[9]];
    let constants = &(0..4).filter(|_| flags & 1 != 0).map(|id| (id, value.into())).collect();
    let options = if flags & 2 == 0 { Options::default() } else { Options::default().checked() };
    let il = Il { module: &module, constants, file_name: "" };
    if flags & 4 != 0 {
        adamant_fuzz::checked(compile_il(il, &options));
    } else if let Some(program) = adamant_fuzz::checked(build_il(il, &options)) {
        adamant_fuzz::lower_kernels(&program);
    }
});

const HEADER_WORDS: usize = 5;

/// Changes one whole instruction or operand, so that the module still has its form.
fn mutate(bytes: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let words = Vec::from_iter(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
    let (header, mut rest) = words.split_at_checked(HEADER_WORDS)?;
    let mut instructions = Vec::new();
    while let Some(first) = rest.first() {
        let own;
        (own, rest) = rest.split_at_checked((first >> 16).max(1) as usize)?;
        instructions.push(own.to_vec());
    }
    let [at, other] = [(); 2].map(|()| random.choice(0..instructions.len()));
    let (at, donor) = (at?, instructions[other?].clone());
    let chosen = &mut instructions[at];
    let position = random.usize(..chosen.len());
    match random.u8(..10) {
        0 => drop(instructions.remove(at)),
        1 => instructions.swap(at, other?),
        2 => chosen.push(random.choice(donor)?),
        3 => chosen.truncate(position + 1),
        4 => chosen[0] = random.u32(..410),
        5 | 6 => chosen[position] = chosen[position].wrapping_add_signed(random.i32(-8..=8)),
        7 => chosen[position] = random.u32(..header[3].max(256)),
        _ => chosen[position] = *donor.get(position)?,
    }
    instructions.iter_mut().for_each(|it| it[0] = (it.len() as u32) << 16 | it[0] & 0xffff);
    Some(header.iter().chain(&instructions.concat()).flat_map(|word| word.to_le_bytes()).collect())
}

libfuzzer_sys::fuzz_mutator!(|room: &mut [u8], size: usize, limit: usize, seed: u32| {
    let random = &mut Rng::with_seed(seed.into());
    let mutated = (random.u8(..4) != 0).then(|| mutate(&room[..size], random)).flatten();
    match mutated.filter(|bytes| bytes.len() <= limit) {
        Some(bytes) => {
            room[..bytes.len()].copy_from_slice(&bytes);
            bytes.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(room, size, limit),
    }
});
