//! Logs. Records of one template fold into the first and last, with a count. Those that stand out stay: a rare
//! template, a rare value, a far larger number.
//!
//! Rows of data also differ only in their numbers, so within the budget a line must look like a log's to fold.

use super::group::group_by;
use super::records::{self, Record, collapse, weight};
use super::standouts;
use crate::compress::doc::{Doc, Role};
use crate::compress::shape::{Templater, is_alarming};

/// A shorter log stays whole: it is likely someone's debugging prints, and costs less than fetching it again.
const SHORTEST_LOG: u64 = 50;
/// The fewest lines of a template that fold: in a log, if they are alarming, and outside a log.
const FEWEST: u64 = 8;
const FEWEST_ALARMS: u64 = 25;
const FEWEST_ROWS: u64 = 50;
/// Rows kept at each end of data that is over the budget.
const ROWS_SHOWN: usize = 10;
/// With more templates than this, each shows only its first line.
const MANY_TEMPLATES: usize = 12;

/// Folds a log's records, and lines of any kind if `anything`.
pub fn fold(doc: &mut Doc, anything: bool) {
    let mut templater = Templater::default();
    let keyed = |(scope, record): (usize, Record)| ((scope, templater.read(record.text(doc).as_bytes())), record);
    let mut templates = group_by(records::find(doc, anything).map(keyed));
    if templates.iter().map(|(_, records)| weight(doc, records)).sum::<u64>() < SHORTEST_LOG {
        return;
    }
    templates.retain(|(_, records)| weight(doc, records) >= FEWEST);
    let end = templates.iter().filter_map(|(_, records)| Some(records.last()?.lines.end)).max();
    for (_, records) in &templates {
        let (first, last) = (records[0].text(doc), &records[records.len() - 1]);
        templater.read(first.as_bytes());
        let is_alarm = templater.bad_status || is_alarming(first.as_bytes());
        let (fewest, ends) = match records[0].is_logged(doc) {
            true => (if is_alarm { FEWEST_ALARMS } else { FEWEST }, 1),
            // With neither fields nor words it is a piece of some larger record, such as a closing brace.
            false if templater.fields.is_empty() && !first.contains(char::is_alphabetic) => continue,
            false => (FEWEST_ROWS, if templates.len() > 2 { 1 } else { ROWS_SHOWN }),
        };
        if weight(doc, records) < fewest || records.len() <= 2 * ends {
            continue;
        }
        // The last record shows how far things got, unless it is the same as the first.
        let show_last = last.text(doc) != first && (templates.len() <= MANY_TEMPLATES || Some(last.lines.end) == end);
        let odd = standouts::by_number(records.iter().map(|record| record.text(doc)), is_alarm);
        let mut keep = vec![false; records.len()];
        odd.iter().for_each(|row| keep[*row] = true);
        keep[..ends].fill(true);
        keep[records.len() - if show_last { ends } else { 0 }..].fill(true);
        collapse(doc, records, &keep, ends - 1);
        odd.iter().for_each(|row| doc.lines[records[*row].lines.start].role = Role::Settled);
    }
}
