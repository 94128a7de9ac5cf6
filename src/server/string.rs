//! The server's strings, which are bytes.

use std::ops::Deref;
use std::{ptr, slice};

use redis_module::raw;
use smallvec::SmallVec;

/// Only ever seen by reference, for as long as the server or an `OwnedStr` keeps the string alive.
#[repr(transparent)]
pub struct Str(pub(super) *mut raw::RedisModuleString);

impl AsRef<[u8]> for Str {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        let mut length = 0;
        // SAFETY: the string outlives `self`, and nothing changes it meanwhile.
        unsafe { slice::from_raw_parts(api!(RedisModule_StringPtrLen)(self.0, &mut length).cast(), length) }
    }
}

pub struct OwnedStr(Str);

impl OwnedStr {
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        // SAFETY: the server copies the bytes. Without a context the string is ours to free.
        Self(Str(unsafe {
            api!(RedisModule_CreateString)(ptr::null_mut(), bytes.as_ptr().cast(), bytes.len())
        }))
    }

    pub fn of_number(number: u64) -> Self {
        Self::new(itoa::Buffer::new().format(number))
    }

    /// # Safety
    /// `string` is null, or a string that the caller must free.
    pub(super) unsafe fn adopt(string: *mut raw::RedisModuleString) -> Option<Self> {
        (!string.is_null()).then(|| Self(Str(string)))
    }
}

impl Deref for OwnedStr {
    type Target = Str;

    fn deref(&self) -> &Str {
        &self.0
    }
}

impl Drop for OwnedStr {
    fn drop(&mut self) {
        // SAFETY: this gives up our one reference.
        unsafe { api!(RedisModule_FreeString)(ptr::null_mut(), self.0.0) }
    }
}

/// Strings laid out as the C array that the API takes.
pub(super) fn as_array(strings: &[&Str]) -> SmallVec<[*mut raw::RedisModuleString; 16]> {
    let mut array = SmallVec::from_elem(ptr::null_mut(), strings.len());
    array.iter_mut().zip(strings).for_each(|(slot, string)| *slot = string.0);
    array
}
