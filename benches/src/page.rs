//! Writing the saved data into the manual's page, between `<!-- NAME -->` and `<!-- /NAME -->`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::samples::Record;
use crate::sections::PUBLISHED;

/// A section that has no data keeps the figures that it has.
pub fn rewrite(page: &Path, data: &Path) {
    let mut text = fs::read_to_string(page).expect("the page is readable");
    let mut platforms = BTreeMap::<_, Vec<_>>::new();
    for section in PUBLISHED {
        if let Some(record) = Record::load(data, section.name) {
            fill(&mut text, section.name, &(section.table)(&record.samples).to_string());
            platforms.entry(record.platform).or_default().push(section.name);
        }
    }
    let describe = |(platform, sections): (&String, &Vec<_>)| {
        let which = if sections.len() == PUBLISHED.len() {
            String::new()
        } else {
            format!(" ({})", sections.join(", "))
        };
        format!("Measured{which} with {platform}.\n")
    };
    if !platforms.is_empty() {
        fill(&mut text, "platform", &platforms.iter().map(describe).collect::<String>());
    }
    fs::write(page, text).expect("the page is writable");
}

fn fill(text: &mut String, name: &str, content: &str) {
    let find = |marker: &str| text.find(marker).unwrap_or_else(|| panic!("the page has no {marker}"));
    let opening = format!("<!-- {name} -->");
    let between = find(&opening) + opening.len()..find(&format!("<!-- /{name} -->"));
    text.replace_range(between, &format!("\n{content}"));
}
