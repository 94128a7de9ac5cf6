//! Markdown tables that also line up in a terminal, and the figures and verdicts in them.

use std::fmt;

pub struct Table(Vec<Vec<String>>);

impl Table {
    pub fn new(headings: &[&str]) -> Self {
        Self(vec![headings.iter().map(|&heading| heading.to_owned()).collect()])
    }

    pub fn row(&mut self, cells: &[&dyn fmt::Display]) {
        assert_eq!(cells.len(), self.0[0].len());
        self.0.push(cells.iter().map(ToString::to_string).collect());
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

#[derive(Clone, Copy)]
pub enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

/// The bound and whether `value` keeps it, or nothing where there is no bound.
pub fn verdict(bound: Option<Bound>, value: f64) -> String {
    let (sign, limit, is_met) = match bound {
        Some(Bound::AtLeast(limit)) => ('≥', limit, value >= limit),
        Some(Bound::AtMost(limit)) => ('≤', limit, value <= limit),
        None => return String::new(),
    };
    format!("{sign} {limit}: {}", if is_met { "met" } else { "**missed**" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_miss_is_called_a_miss() {
        assert_eq!(verdict(Some(Bound::AtLeast(3.0)), 2.99), "≥ 3: **missed**");
        assert_eq!(verdict(Some(Bound::AtLeast(3.0)), 3.0), "≥ 3: met");
        assert_eq!(verdict(Some(Bound::AtMost(1.2)), 1.21), "≤ 1.2: **missed**");
        assert_eq!(verdict(Some(Bound::AtMost(1.2)), 1.1), "≤ 1.2: met");
    }
}
