//! Markdown tables: aligned columns where they fit, one record after another where they do not.

use pulldown_cmark::{Alignment, Event, Tag, TagEnd};

use super::inline::{Inline, pad_emphasis, parser};
use super::line::Line;
use super::style::{BOLD, DIM};

const GAP: usize = 2;
/// A column squeezed below this is unreadable.
const NARROWEST: usize = 10;

/// Renders `source`, or returns `None` if it is no table.
pub fn render(source: &str, width: usize) -> Option<Vec<Line>> {
    let source = pad_emphasis(source);
    let mut events = parser(&source);
    let Some(Event::Start(Tag::Table(alignments))) = events.next() else { return None };
    let (mut rows, mut cells, mut inline) = (Vec::new(), Vec::new(), Inline::default());
    for event in events.by_ref() {
        match event {
            Event::End(TagEnd::TableCell) if rows.is_empty() => cells.push(inline.take().restyled(BOLD)),
            Event::End(TagEnd::TableCell) => cells.push(inline.take()),
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => rows.push(std::mem::take(&mut cells)),
            Event::End(TagEnd::Table) => break,
            Event::InlineHtml(tag) if tag.starts_with("<br") => inline.add(Event::Text(" ".into())),
            other => inline.add(other),
        }
    }
    if events.next().is_some() {
        return None;
    }
    let (head, body) = rows.split_first()?;
    let Some(widths) = column_widths(&rows, width) else { return Some(records(head, body, width)) };
    let rule: Vec<_> = widths.iter().map(|&width| Line::of(DIM, "─".repeat(width))).collect();
    Some([head, &rule].into_iter().chain(body).flat_map(|cells| row(cells, &widths, &alignments)).collect())
}

/// Narrows the widest columns until the table fits.
fn column_widths(rows: &[Vec<Line>], width: usize) -> Option<Vec<usize>> {
    let widest = |column| rows.iter().filter_map(|cells| cells.get(column)).map(Line::width).fold(2, usize::max);
    let natural: Vec<usize> = (0..rows.first()?.len()).map(widest).collect();
    let capped = |cap: usize| natural.iter().map(move |&width| width.min(cap));
    let fits = |&cap: &usize| capped(cap).map(|width| width + GAP).sum::<usize>() <= width + GAP;
    (NARROWEST..=width).rev().find(fits).map(|cap| capped(cap).collect())
}

fn row(cells: &[Line], widths: &[usize], alignments: &[Alignment]) -> Vec<Line> {
    let wrapped: Vec<_> = cells.iter().zip(widths).map(|(cell, &width)| cell.wrap(width)).collect();
    let mut lines = vec![Line::default(); wrapped.iter().map(Vec::len).max().unwrap_or(0)];
    let mut left = 0;
    for ((cell, width), alignment) in wrapped.iter().zip(widths).zip(alignments) {
        for (line, part) in lines.iter_mut().zip(cell) {
            let spare = width.saturating_sub(part.width());
            let offset = match alignment {
                Alignment::Right => spare,
                Alignment::Center => spare / 2,
                Alignment::Left | Alignment::None => 0,
            };
            let padding = Line::blank((left + offset).saturating_sub(line.width()));
            *line = std::mem::take(line).join(&padding).join(part);
        }
        left += width + GAP;
    }
    lines
}

fn records(head: &[Line], body: &[Vec<Line>], width: usize) -> Vec<Line> {
    if body.is_empty() {
        return head.iter().flat_map(|name| name.wrap(width)).collect();
    }
    let field = |(name, value): (&Line, &Line)| {
        name.clone().with(DIM, ": ").join(value).wrap_behind(&Line::default(), &Line::blank(GAP), width)
    };
    let records: Vec<Vec<_>> = body.iter().map(|cells| head.iter().zip(cells).flat_map(field).collect()).collect();
    records.join(&Line::default())
}
