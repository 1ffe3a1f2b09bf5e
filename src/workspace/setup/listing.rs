//! Lists names with their descriptions for the context, within a budget.

/// The bytes of one list.
const BUDGET: usize = 16 << 10;
/// The bytes that each description may have. The first that makes the list fit is used.
const SHORTENINGS: [usize; 4] = [usize::MAX, 512, 256, 128];
const SHORTEST: usize = 64;

/// A line for each label and description. If some must be left out, the model is told to look in `stores`.
pub(super) fn listing(entries: &[(String, &str)], stores: &str) -> String {
    let rows = |most: usize| -> String {
        entries
            .iter()
            .map(|(label, about)| format!("\n- {label}: {}", &about[..about.floor_char_boundary(most)]))
            .collect()
    };
    let fitting = SHORTENINGS.into_iter().map(rows).find(|list| list.len() <= BUDGET);
    let mut list = fitting.unwrap_or_else(|| rows(SHORTEST));
    if list.len() > BUDGET {
        list.truncate(list[..list.floor_char_boundary(BUDGET)].rfind('\n').unwrap_or(0));
        list += &format!("\n[More are in {stores}, here or at home.]");
    }
    list
}
