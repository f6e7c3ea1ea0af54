//! Archive and compression formats, told by a file's first bytes. A file's name says nothing reliable.

use gix::bstr::ByteSlice;

/// How many bytes [`Format::of`] needs at most: a launcher script may stand before a zip file.
pub const HEAD_BYTES: usize = 64 << 10;
pub const GZIP_MAGIC: &[u8] = b"\x1f\x8b\x08";
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const TAR_MAGIC_OFFSET: usize = 257;

/// Formats that hide their contents from a search, and that the scan does not unpack.
const UNSUPPORTED: [(&[u8], &str); 9] = [
    (b"\xfd7zXZ\0", "xz"),
    (b"\x28\xb5\x2f\xfd", "zstd"),
    (b"7z\xbc\xaf\x27\x1c", "7z"),
    (b"Rar!\x1a\x07", "rar"),
    (b"\x04\x22\x4d\x18", "lz4"),
    (b"LZIP\x01", "lzip"),
    (b"MSCF\0\0\0\0", "cab"),
    (b"!<arch>\ndebian-binary", "deb"),
    (b"\xed\xab\xee\xdb", "rpm"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Gzip,
    Zip,
    Tar,
    /// With the format's name.
    Unsupported(&'static str),
}

impl Format {
    /// None for an ordinary file.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let head = &bytes[..bytes.len().min(HEAD_BYTES)];
        if head.starts_with(GZIP_MAGIC) {
            return Some(Self::Gzip);
        }
        if head.starts_with(ZIP_MAGIC) || (head.starts_with(b"#!") && head.contains_str(b"\nPK\x03\x04")) {
            return Some(Self::Zip);
        }
        if let Some(b"ustar\0" | b"ustar ") = head.get(TAR_MAGIC_OFFSET..TAR_MAGIC_OFFSET + 6)
            && head[..TAR_MAGIC_OFFSET].contains(&0)
        {
            return Some(Self::Tar);
        }
        if head.starts_with(b"BZh") && head.get(4..10) == Some(b"1AY&SY") {
            return Some(Self::Unsupported("bzip2"));
        }
        if head.starts_with(b"PACK\0\0\0\x02") || head.starts_with_str("# v2 git bundle\n") {
            return Some(Self::Unsupported("packed git"));
        }
        let (_, name) = UNSUPPORTED.iter().find(|(magic, _)| head.starts_with(magic))?;
        Some(Self::Unsupported(name))
    }
}
