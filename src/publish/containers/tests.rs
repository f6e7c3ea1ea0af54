use std::io::Write;

use ::base64::prelude::{BASE64_STANDARD, Engine as _};
use flate2::Compression;
use flate2::write::{DeflateEncoder, GzEncoder};

use super::*;
use crate::publish::rules::tests::engine;

fn token() -> String {
    let mut random = fastrand::Rng::with_seed(1);
    "ghp_".chars().chain((0..36).map(|_| random.alphanumeric())).collect()
}

fn script() -> Vec<u8> {
    format!("{}login {}\n", "# settings\n".repeat(50), token()).into_bytes()
}

fn base64(bytes: &[u8]) -> Vec<u8> {
    BASE64_STANDARD.encode(bytes).into_bytes()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn tar(bytes: &[u8]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, contents) in [("first", &b"text"[..]), ("in-tar", bytes)] {
        let mut header = tar::Header::new_gnu();
        header.set_size(contents.len() as u64);
        archive.append_data(&mut header, name, contents).unwrap();
    }
    archive.into_inner().unwrap()
}

/// Both members have one name, as after an update in place.
fn zip(bytes: &[u8]) -> Vec<u8> {
    let mut archive = rawzip::ZipArchiveWriter::new(Vec::new());
    for contents in [bytes, b"text"] {
        let file = archive.new_file("in-zip").compression_method(rawzip::CompressionMethod::DEFLATE);
        let (mut entry, config) = file.start().unwrap();
        let mut writer = config.wrap(DeflateEncoder::new(&mut entry, Compression::fast()));
        writer.write_all(contents).unwrap();
        let (encoder, descriptor) = writer.finish().unwrap();
        encoder.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap()
}

/// Searches `file` both in memory and as a stream, which must agree.
fn search(unpacker: &mut Unpacker, file: &[u8]) -> (Vec<Occurrence>, Option<Unread>) {
    let hits = unpacker.searcher.search(file).unwrap();
    let whole = unpacker.search_file(file, hits, may_hold_run(file)).unwrap();
    let streamed = unpacker.search_stream(&mut &*file).unwrap();
    assert_eq!((whole.occurrences.len(), whole.unread), (streamed.occurrences.len(), streamed.unread));
    (whole.occurrences, whole.unread)
}

#[test]
fn a_token_is_found_under_any_three_layers() {
    let engine = engine();
    let mut unpacker = Unpacker::new(&engine);
    let layers = [base64, gzip, tar, zip];
    for choice in 0..64 {
        let chosen = [choice % 4, choice / 4 % 4, choice / 16];
        let file = chosen.iter().fold(script(), |inner, &layer| layers[layer](&inner));
        let (occurrences, unread) = search(&mut unpacker, &file);
        let rules: Vec<_> =
            occurrences.iter().map(|found| &engine.rules.all[found.hit.secret.rule].id).collect();
        assert_eq!((rules, unread), (vec![&"github-pat".to_owned()], None), "{chosen:?}");
    }
}

#[test]
fn a_place_names_the_member_and_its_line() {
    let (occurrences, _) = search(&mut Unpacker::new(&engine()), &gzip(&tar(&zip(&script()))));
    assert_eq!((occurrences[0].member.as_deref(), occurrences[0].hit.line), (Some("in-tar!in-zip"), 51));
}

#[test]
fn archives_are_read_as_their_tools_write_them() {
    let engine = engine();
    let script = script();
    let (start, end) = script.split_at(script.len() - 20);
    let utf_16 = |text: &[u8]| -> Vec<u8> {
        format!("\u{feff}{}", String::from_utf8_lossy(text))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect()
    };
    for (name, file) in [
        ("joined gzip streams", [gzip(start), gzip(end)].concat()),
        ("gzip padded with zeros", [gzip(&script), vec![0; 10240]].concat()),
        ("joined tar files", [tar(b"text"), tar(&gzip(&script))].concat()),
        ("a zip file behind a launcher", [b"#!/bin/sh\nexec java -jar $0\n".to_vec(), zip(&script)].concat()),
        ("UTF-16 in base64", base64(&utf_16(&script))),
        ("base64 in UTF-16", utf_16(&base64(&script))),
    ] {
        let (occurrences, unread) = search(&mut Unpacker::new(&engine), &file);
        assert_eq!((occurrences.len(), unread), (1, None), "{name}");
    }
}

#[test]
fn a_password_is_known_by_the_name_before_its_base64() {
    let engine = engine();
    let password = ["tR7", "qWz!", "9kLm", "2Xv"].concat();
    let login = BASE64_STANDARD.encode(format!("deploy:{password}"));
    for line in [format!(r#"{{"auth": "{login}"}}"#), format!("Authorization: Basic {login}")] {
        let (occurrences, _) = search(&mut Unpacker::new(&engine), line.as_bytes());
        assert!(occurrences.iter().any(|found| found.is_base64), "{line}");
    }
    for harmless in ["username:password", "Good morning to all"] {
        let line = format!("greeting: {}", BASE64_STANDARD.encode(harmless));
        assert!(search(&mut Unpacker::new(&engine), line.as_bytes()).0.is_empty(), "{line}");
    }
}

#[test]
fn what_is_not_read_has_a_reason() {
    let engine = engine();
    let mut unpacker = Unpacker::new(&engine);
    unpacker.most_bytes = 100_000;
    let nested = |layers| (0..layers).fold(script(), |inner, _| gzip(&inner));
    let cut = |file: Vec<u8>| file[..file.len() - 5].to_vec();
    let xz = b"\xfd7zXZ\0\0\x04\xe6\xd6\xb4\x46\x02\0\x21\x01";
    for (file, secrets, reason) in [
        (nested(8), 1, None),
        (nested(9), 0, Some(Unread::TooDeep)),
        (gzip(&[script(), vec![b'.'; 99_000]].concat()), 1, None),
        (gzip(&[script(), vec![b'.'; 200_000]].concat()), 1, Some(Unread::TooLarge)),
        (zip(&[b'.'; 200_000]), 0, Some(Unread::TooLarge)),
        (cut(gzip(&script())), 1, Some(Unread::Damaged)),
        (cut(zip(&script())), 0, Some(Unread::Damaged)),
        (tar(&[b'.'; 5000])[..3000].to_vec(), 0, Some(Unread::Damaged)),
        (tar(xz), 0, Some(Unread::Unsupported("xz"))),
        (base64(xz), 0, Some(Unread::Unsupported("xz"))),
        (base64(&gzip(&script())[..30]), 0, None),
    ] {
        let (occurrences, unread) = search(&mut unpacker, &file);
        assert_eq!((occurrences.len(), unread), (secrets, reason));
    }
}

#[test]
fn a_changed_byte_in_an_archive_is_never_an_error() {
    let engine = engine();
    let mut unpacker = Unpacker::new(&engine);
    let mut random = fastrand::Rng::with_seed(3);
    for original in [gzip(&script()), tar(&gzip(&script())), zip(&script())] {
        for _ in 0..300 {
            let mut file = original.clone();
            file[random.usize(..original.len())] = random.u8(..);
            assert!(unpacker.search_stream(&mut file.as_slice()).is_ok());
        }
    }
}
