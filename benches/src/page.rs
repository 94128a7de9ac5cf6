//! Writing the saved data into the manual's page, between `<!-- NAME -->` and `<!-- /NAME -->`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::samples::Record;
use crate::sections::SECTIONS;

/// A section that has no data keeps the figures that it has.
pub fn rewrite(page: &Path, data: &Path) {
    let mut text = fs::read_to_string(page).expect("the page is readable");
    let mut machines = BTreeSet::new();
    for section in SECTIONS {
        let Some(records) = Record::load(data, section.name) else {
            eprintln!("No data for {0}: `make bench ONLY={0}` measures it.", section.name);
            continue;
        };
        let mut content = (section.table)(&records).to_string();
        if let Some(chart) = &section.chart {
            let file = format!("charts/{}.svg", section.name);
            fs::create_dir_all(page.with_file_name("charts")).expect("the page's folder is writable");
            chart.draw(&records, &page.with_file_name(&file)).expect("the chart is drawn");
            content += &format!("\n![{}]({file})\n", chart.title);
        }
        fill(&mut text, section.name, &content);
        machines.extend(records.into_iter().map(|record| record.hardware));
    }
    assert!(!machines.is_empty(), "there is no data in {data:?}");
    fill(&mut text, "hardware", &format!("Measured on {}.\n", Vec::from_iter(machines).join(", and on ")));
    fs::write(page, text).expect("the page is writable");
}

fn fill(text: &mut String, name: &str, content: &str) {
    let find = |marker: &str| text.find(marker).unwrap_or_else(|| panic!("the page has no {marker}"));
    let opening = format!("<!-- {name} -->");
    let between = find(&opening) + opening.len()..find(&format!("<!-- /{name} -->"));
    text.replace_range(between, &format!("\n\n{content}\n"));
}
