//! The server's strings, which are bytes.

use std::cell::Cell;
use std::{ptr, slice};

use redis_module::raw;
use smallvec::SmallVec;

/// One reference to a string. Those that the server lends are only ever seen behind `&`, and so never freed.
#[repr(transparent)]
pub struct Str(Cell<*mut raw::RedisModuleString>);

impl Str {
    #[inline]
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        // SAFETY: the server copies the bytes. Without a context the string is ours to free.
        let string =
            unsafe { api!(RedisModule_CreateString)(ptr::null_mut(), bytes.as_ptr().cast(), bytes.len()) };
        Self(string.into())
    }

    /// # Safety
    /// `string` is null, or a string that the caller must free.
    pub unsafe fn adopt(string: *mut raw::RedisModuleString) -> Option<Self> {
        (!string.is_null()).then(|| Self(string.into()))
    }

    #[inline]
    pub fn raw(&self) -> *mut raw::RedisModuleString {
        self.0.get()
    }

    /// Puts `other` in this string's place while `work` runs. Both stay alive, so borrowed bytes stay valid.
    #[inline(always)]
    pub fn stand_in(&self, other: &Self, work: impl FnOnce()) {
        let original = self.0.replace(other.raw());
        work();
        self.0.set(original);
    }

    /// For a function that takes over the reference.
    pub fn into_raw(self) -> *mut raw::RedisModuleString {
        std::mem::ManuallyDrop::new(self).raw()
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
        unsafe {
            slice::from_raw_parts(api!(RedisModule_StringPtrLen)(self.raw(), &mut length).cast(), length)
        }
    }
}

impl Drop for Str {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this gives up our one reference.
        unsafe { api!(RedisModule_FreeString)(ptr::null_mut(), self.raw()) }
    }
}

/// Strings laid out as the C array that the API takes.
pub fn as_array<'a>(
    strings: impl IntoIterator<Item = &'a Str>,
) -> SmallVec<[*mut raw::RedisModuleString; 8]> {
    strings.into_iter().map(Str::raw).collect()
}
