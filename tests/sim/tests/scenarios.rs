//! A short run of every scenario, which is what `make mutants` tests the engine with.

use sim::{SCENARIOS, Scenario};

#[test]
fn no_scenario_finds_a_fault() {
    let (mixed, scripted) = SCENARIOS.split_first().unwrap();
    let runs = (1..=12).map(|seed| (mixed, seed)).chain(scripted.iter().map(|scenario| (scenario, 1)));
    for (scenario, seed) in runs {
        assert_eq!(scenario.run(seed).finding, None, "{} with seed {seed}", scenario.name);
    }
}

#[test]
fn a_seed_fixes_the_whole_run() {
    let mixed = Scenario::named("mixed").unwrap();
    let [first, again, other] = [7, 7, 8].map(|seed| mixed.run(seed));
    assert_eq!((&first, &first.finding), (&again, &None));
    assert_ne!(first.trace, other.trace);
}
