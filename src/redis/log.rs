//! The server's log, and text that is safe to give to C.

use std::ffi::CString;
use std::ptr;

/// One line of printable ASCII.
pub fn printable(text: &str) -> CString {
    let line = text.bytes().map(|byte| if byte.is_ascii_graphic() { byte } else { b' ' });
    CString::new(line.collect::<Vec<_>>()).unwrap_or_default()
}

pub fn warn(text: &str) {
    let (level, format, prefix, line) = (c"warning", c"%s%s", c"seckill: ", printable(text));
    // SAFETY: the text is an argument of the format, never the format itself. Any thread may log.
    unsafe {
        api!(RedisModule_Log)(
            ptr::null_mut(),
            level.as_ptr(),
            format.as_ptr(),
            prefix.as_ptr(),
            line.as_ptr(),
        )
    }
}
