#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| sim::fuzz::state_file(data));
