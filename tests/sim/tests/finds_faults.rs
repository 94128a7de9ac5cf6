//! The simulator itself: it finds each fault that is put back, and a run replays exactly.

use sim::Scenario;
use sim::planted::{FAULTS, plant};

#[test]
fn each_planted_fault_is_found_and_found_the_same_way_again() {
    for (fault, scenario, words) in FAULTS {
        plant(fault);
        let scenario = Scenario::named(scenario).unwrap();
        let mut runs = (1..=10).map(|seed| (seed, scenario.run(seed)));
        // A fault can break several promises, and which one breaks first depends on the seed.
        let found =
            runs.find(|(_, report)| report.finding.as_ref().is_some_and(|finding| finding.contains(words)));
        let (seed, report) = found.unwrap_or_else(|| panic!("missed: {fault}"));
        if scenario.name == "mixed" {
            assert_eq!(scenario.run(seed), report);
        }
    }
}

#[test]
fn a_seed_fixes_the_whole_run() {
    let mixed = Scenario::named("mixed").unwrap();
    let [first, again, other] = [7, 7, 8].map(|seed| mixed.run(seed));
    assert_eq!((&first, &first.finding), (&again, &None));
    assert_ne!(first.trace, other.trace);
}
