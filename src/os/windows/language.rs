//! The system's language.

use windows_sys::Win32::Globalization::GetUserDefaultUILanguage;

/// The bits of a language id that leave out the region.
const PRIMARY: u16 = 0x3ff;
const CHINESE: u16 = 0x04;

pub(crate) fn is_chinese() -> bool {
    // SAFETY: the call takes no arguments and cannot fail.
    (unsafe { GetUserDefaultUILanguage() } & PRIMARY) == CHINESE
}
