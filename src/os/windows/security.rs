//! Access lists, which do on Windows what modes do elsewhere.

use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetKernelObjectSecurity, GetTokenInformation, PSECURITY_DESCRIPTOR,
    SetKernelObjectSecurity, TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::{READ_CONTROL, WRITE_DAC};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::win32::{check, open_for, own, wide};

/// Shuts out everybody but this user and the system. What is later made in a folder inherits that.
pub(crate) fn make_private(path: &Path) -> io::Result<()> {
    let rules = wide(format!("D:P(A;OICI;FA;;;{})(A;OICI;FA;;;SY)", user_id()?));
    let mut descriptor = null_mut();
    // SAFETY: the text ends in a zero, and the descriptor is used only between its making and its freeing.
    unsafe {
        let make = ConvertStringSecurityDescriptorToSecurityDescriptorW;
        check(make(rules.as_ptr(), SDDL_REVISION_1, &mut descriptor, null_mut()))?;
        let applied = apply(descriptor, path);
        LocalFree(descriptor);
        applied
    }
}

pub(super) fn copy_access_list(old: &File, new: &Path) -> io::Result<()> {
    // A list has at most 64 KiB, and the descriptor around it a few bytes.
    let (mut descriptor, mut len) = (vec![0u64; 9 << 10], 0);
    let (room, descriptor) = (size_of_val(&*descriptor) as u32, descriptor.as_mut_ptr().cast());
    // SAFETY: the pointer and the size describe the same live buffer, which holds a descriptor once the call succeeds.
    unsafe {
        check(GetKernelObjectSecurity(old.as_raw_handle(), DACL_SECURITY_INFORMATION, descriptor, room, &mut len))?;
        apply(descriptor, new)
    }
}

/// # Safety
/// `descriptor` must point to a valid one.
unsafe fn apply(descriptor: PSECURITY_DESCRIPTOR, path: &Path) -> io::Result<()> {
    let file = open_for(READ_CONTROL | WRITE_DAC).open(path)?;
    // SAFETY: the file is open, and the caller answers for the descriptor.
    check(unsafe { SetKernelObjectSecurity(file.as_raw_handle(), DACL_SECURITY_INFORMATION, descriptor) })
}

/// Such as `S-1-5-21-...`. A file's owner would not do: in an elevated terminal, that is the administrators' group.
fn user_id() -> io::Result<String> {
    let (mut token, mut user, mut len, mut text) = (null_mut(), [0u64; 32], 0, null_mut());
    // SAFETY: `user` is aligned and has room for the longest id, and `text` is read only up to its closing zero.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let (token, room) = (own(token)?, size_of_val(&user) as u32);
        check(GetTokenInformation(token.as_raw_handle(), TokenUser, user.as_mut_ptr().cast(), room, &mut len))?;
        check(ConvertSidToStringSidW((*user.as_ptr().cast::<TOKEN_USER>()).User.Sid, &mut text))?;
        let units: Vec<u16> = (0..).map(|at| *text.add(at)).take_while(|&unit| unit != 0).collect();
        LocalFree(text.cast());
        Ok(String::from_utf16_lossy(&units))
    }
}
