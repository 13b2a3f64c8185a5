//! A secret that is kept in a file.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;

const MOST_BYTES: u64 = 4096;

/// The file's text without a byte-order mark or the white space around it. No path is no secret.
pub(super) fn read(path: &[u8]) -> io::Result<Vec<u8>> {
    if path.is_empty() {
        return Ok(Vec::new());
    }
    let path = OsStr::from_bytes(path);
    // Opening a pipe would hang the server.
    if !std::fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut content = Vec::new();
    File::open(path)?.take(MOST_BYTES + 1).read_to_end(&mut content)?;
    if content.len() as u64 > MOST_BYTES {
        return Err(io::Error::other(format!("it has more than {MOST_BYTES} bytes")));
    }
    let text = str::from_utf8(&content).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| io::Error::other("it is not UTF-8 text"))?;
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Err(io::Error::other("it is empty")),
        secret => Ok(secret.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_gives_its_text_however_it_was_saved_or_the_cause() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let read_back = |content: &[u8]| {
            std::fs::write(&file, content).unwrap();
            read(file.path().as_os_str().as_bytes()).map_err(|error| error.to_string())
        };
        for content in ["it's open", "it's open\n", "\u{feff}it's open \r\n\r\n"] {
            assert_eq!(read_back(content.as_bytes()), Ok(b"it's open".into()));
        }
        for utf16 in [&b"\xff\xfea\0"[..], b"a\0b\0"] {
            assert_eq!(read_back(utf16), Err("it is not UTF-8 text".into()));
        }
        assert_eq!(read_back(b"\n"), Err("it is empty".into()));
        assert_eq!(read_back(&[b'a'; 5000]), Err("it has more than 4096 bytes".into()));
    }
}
