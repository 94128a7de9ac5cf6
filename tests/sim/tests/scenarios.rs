//! A short run of every scenario, which is what `make mutants` tests the engine with.

use sim::SCENARIOS;

#[test]
fn no_scenario_finds_a_fault() {
    let (mixed, scripted) = SCENARIOS.split_first().unwrap();
    let runs = (1..=12).map(|seed| (mixed, seed)).chain(scripted.iter().map(|scenario| (scenario, 1)));
    for (scenario, seed) in runs {
        assert_eq!(scenario.run(seed).finding, None, "{} with seed {seed}", scenario.name);
    }
}
