//! The inputs that fuzzing has found or begins from, and seeded damage to each.

use std::fs;
use std::path::Path;

fn rerun(target: &str, check: fn(&[u8])) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fuzz/kept").join(target);
    let inputs: Vec<_> =
        fs::read_dir(folder).unwrap().map(|file| fs::read(file.unwrap().path()).unwrap()).collect();
    assert!(!inputs.is_empty());
    for input in inputs {
        check(&input);
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut damaged = input.clone();
            damaged[random.usize(..input.len())] ^= 1 << random.u8(..8);
            check(&damaged);
            check(&damaged[..random.usize(..input.len())]);
        }
    }
}

#[test]
fn kept_arguments_are_read_safely() {
    rerun("arguments", sim::fuzz::arguments);
}

#[test]
fn kept_payloads_are_decoded_safely() {
    rerun("payload", sim::fuzz::payload);
}

#[test]
fn kept_state_files_are_read_safely() {
    rerun("state_file", sim::fuzz::state_file);
}
