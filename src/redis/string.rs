//! The server's strings, which are bytes.

use std::{ptr, slice};

use redis_module::raw;
use smallvec::SmallVec;

/// One reference to a string. Those that the server lends are only ever seen behind `&`, and so never freed.
#[repr(transparent)]
pub struct Str(*mut raw::RedisModuleString);

impl Str {
    #[inline]
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        // SAFETY: the server copies the bytes. Without a context the string is ours to free.
        Self(unsafe { api!(RedisModule_CreateString)(ptr::null_mut(), bytes.as_ptr().cast(), bytes.len()) })
    }

    /// # Safety
    /// `string` is null, or a string that the caller must free.
    pub unsafe fn adopt(string: *mut raw::RedisModuleString) -> Option<Self> {
        (!string.is_null()).then(|| Self(string))
    }

    #[inline]
    pub fn raw(&self) -> *mut raw::RedisModuleString {
        self.0
    }

    /// For a function that takes over the reference.
    pub fn into_raw(self) -> *mut raw::RedisModuleString {
        std::mem::ManuallyDrop::new(self).0
    }
}

/// # Safety
/// `string` is null, which gives no bytes, or stays live and unchanged for as long as the result does.
pub unsafe fn bytes_of<'a>(string: *const raw::RedisModuleString) -> &'a [u8] {
    let mut length = 0;
    if string.is_null() {
        return &[];
    }
    // SAFETY: by the caller's promise.
    unsafe { slice::from_raw_parts(api!(RedisModule_StringPtrLen)(string, &mut length).cast(), length) }
}

impl AsRef<[u8]> for Str {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        let mut length = 0;
        // SAFETY: the string outlives `self`, and nothing changes it meanwhile.
        unsafe { slice::from_raw_parts(api!(RedisModule_StringPtrLen)(self.0, &mut length).cast(), length) }
    }
}

impl Drop for Str {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this gives up our one reference.
        unsafe { api!(RedisModule_FreeString)(ptr::null_mut(), self.0) }
    }
}

/// Strings laid out as the C array that the API takes.
pub fn as_array<'a>(
    strings: impl IntoIterator<Item = &'a Str>,
) -> SmallVec<[*mut raw::RedisModuleString; 8]> {
    strings.into_iter().map(Str::raw).collect()
}
