//! Markdown tables that also line up in a terminal, and the figures in them.

use std::fmt;

pub struct Table(Vec<Vec<String>>);

impl Table {
    pub fn new(headings: &[&str]) -> Self {
        Self(vec![headings.iter().map(|&heading| heading.to_owned()).collect()])
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Into<String>>) {
        let cells: Vec<_> = cells.into_iter().map(Into::into).collect();
        assert_eq!(cells.len(), self.0[0].len());
        self.0.push(cells);
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let width = |column: usize| self.0.iter().map(|row| row[column].chars().count()).fold(3, usize::max);
        let rule: Vec<_> = (0..self.0[0].len()).map(|column| "-".repeat(width(column))).collect();
        for row in [&self.0[0], &rule].into_iter().chain(&self.0[1..]) {
            for (cell, dashes) in row.iter().zip(&rule) {
                write!(out, "| {cell:width$} ", width = dashes.len())?;
            }
            writeln!(out, "|")?;
        }
        Ok(())
    }
}

/// Three significant digits, or a whole number with its thousands marked.
pub fn figure(value: f64) -> String {
    match value.abs() {
        ..1.0 => format!("{value:.3}"),
        ..10.0 => format!("{value:.2}"),
        ..100.0 => format!("{value:.1}"),
        _ => count(value.round() as usize),
    }
}

pub fn count(number: usize) -> String {
    indicatif::HumanCount(number as u64).to_string()
}
