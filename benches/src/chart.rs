//! Bar charts as SVG: a panel for each server, on one scale, with the module's bars in colour.

use std::error::Error;
use std::path::Path;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::samples::{Record, Spread};
use crate::table::figure;

const WIDTH: i32 = 880;
const LABEL_WIDTH: i32 = 340;
const LONGEST_BAR: f64 = 460.0;
const ROW: i32 = 22;
const MODULE_COLOUR: RGBColor = RGBColor(200, 48, 40);
const RIVAL_COLOUR: RGBColor = RGBColor(160, 170, 182);

pub struct Chart {
    pub title: &'static str,
    pub bars: fn(&Record) -> Vec<Bar>,
}

pub struct Bar {
    pub label: String,
    pub value: Spread,
    pub is_module: bool,
}

type Drawn = Result<(), Box<dyn Error>>;

impl Chart {
    pub fn draw(&self, records: &[Record], file: &Path) -> Drawn {
        let panels: Vec<_> = records.iter().map(self.bars).collect();
        let largest = panels.iter().flatten().map(|bar| bar.value.high).fold(0.0, f64::max);
        let rows: usize = panels.iter().map(|bars| bars.len() + 2).sum();
        let canvas =
            SVGBackend::new(file, (WIDTH as u32, (rows as u32 + 2) * ROW as u32)).into_drawing_area();
        canvas.fill(&WHITE)?;
        canvas.draw_text(self.title, &font(20, HPos::Left), (12, ROW))?;
        let mut y = ROW / 2;
        for (record, bars) in records.iter().zip(panels) {
            y += 2 * ROW;
            canvas.draw_text(&record.server, &font(18, HPos::Left), (LABEL_WIDTH, y))?;
            for bar in bars {
                y += ROW;
                bar.draw(&canvas, y, LONGEST_BAR / largest)?;
            }
        }
        Ok(canvas.present()?)
    }
}

impl Bar {
    fn draw(&self, canvas: &DrawingArea<SVGBackend, Shift>, y: i32, scale: f64) -> Drawn {
        let x = |value: f64| LABEL_WIDTH + (value * scale).round() as i32;
        let Spread { low, median, high } = self.value;
        let colour = if self.is_module { MODULE_COLOUR } else { RIVAL_COLOUR };
        canvas.draw_text(&self.label, &font(15, HPos::Right), (LABEL_WIDTH - 8, y))?;
        canvas.draw(&Rectangle::new([(LABEL_WIDTH, y - 8), (x(median), y + 8)], colour.filled()))?;
        canvas.draw(&PathElement::new([(x(low), y), (x(high), y)], BLACK))?;
        Ok(canvas.draw_text(&figure(median), &font(15, HPos::Left), (x(high) + 6, y))?)
    }
}

fn font(size: i32, anchor: HPos) -> TextStyle<'static> {
    TextStyle::from(("sans-serif", size)).pos(Pos::new(anchor, VPos::Center))
}
