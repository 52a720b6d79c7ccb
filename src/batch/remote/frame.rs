//! Encodes a value as a frame: lines that pass through any terminal unchanged.
//!
//! The lines are short, because terminals wrap long lines and drop what exceeds their input limit.
//! They begin with `#`, so a shell that gets them runs nothing. A line may arrive twice, or among
//! other text. The checksum of gzip rejects a damaged frame.

use std::collections::BTreeMap;
use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::util::error::OkOrLog;

const WIDTH: usize = 56;
/// Room for the largest objective and config, with every character escaped.
const MAX_BYTES: u64 = 64 << 20;

/// A terminal echoes what is typed, so each direction has its own mark.
pub(crate) trait TerminalFrame: Serialize + DeserializeOwned {
    const MARK: &str;

    fn packed(&self) -> Vec<u8> {
        let (json, mut packed) = (serde_json::to_vec(self).unwrap_or_default(), Vec::new());
        GzEncoder::new(&json[..], Compression::default()).read_to_end(&mut packed).ok_or_log();
        packed
    }

    /// Returns lines of the form `<mark><tag>:<line>:<lines>:<data>`. The tag identifies the frame.
    fn in_lines(packed: &[u8]) -> Vec<String> {
        let digest = crate::util::files::digest(packed).unwrap_or_default();
        let (tag, text) = (digest.get(..6).unwrap_or_default(), STANDARD.encode(packed));
        let count = text.len().div_ceil(WIDTH);
        let line = |(index, data)| {
            format!("{}{tag}:{index}:{count}:{}", Self::MARK, String::from_utf8_lossy(data))
        };
        text.as_bytes().chunks(WIDTH).enumerate().map(line).collect()
    }
}

/// Collects the lines of the latest frame.
#[derive(Default)]
pub(crate) struct FrameReader {
    tag: String,
    pieces: BTreeMap<usize, String>,
}

impl FrameReader {
    /// Adds a line, and returns the value if the frame is complete. Pass `Some` as `decrypt` for a
    /// frame that is not encrypted.
    pub(crate) fn take<P: TerminalFrame>(
        &mut self,
        line: &str,
        decrypt: impl FnOnce(Vec<u8>) -> Option<Vec<u8>>,
    ) -> Option<P> {
        let fields: Vec<&str> = line.trim().rsplit_once(P::MARK)?.1.split(':').collect();
        let [tag, index, count, data] = fields[..] else { return None };
        let (index, count): (usize, usize) = (index.parse().ok()?, count.parse().ok()?);
        if self.tag != tag {
            *self = Self { tag: tag.into(), pieces: BTreeMap::new() };
        }
        // If a line was cut short, its repetition replaces it.
        let piece = self.pieces.entry(index).or_default();
        if data.len() >= piece.len() {
            *piece = data.into();
        }
        if self.pieces.len() < count {
            return None;
        }
        let packed = STANDARD.decode(self.pieces.values().map(String::as_str).collect::<String>());
        let mut json = Vec::new();
        GzDecoder::new(&decrypt(packed.ok()?)?[..]).take(MAX_BYTES).read_to_end(&mut json).ok()?;
        self.pieces.clear();
        serde_json::from_slice(&json).ok()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    impl TerminalFrame for String {
        const MARK: &str = "#t";
    }

    fn received(lines: impl IntoIterator<Item = String>) -> Vec<String> {
        let mut frame_reader = FrameReader::default();
        lines.into_iter().filter_map(|line| frame_reader.take(&line, Some)).collect()
    }

    #[test]
    fn a_frame_with_a_changed_letter_is_rejected() {
        let mut lines = String::in_lines(&"Build a login page, ".repeat(9).packed());
        let last = lines[0].pop().unwrap();
        lines[0].push(if last == 'A' { 'B' } else { 'A' });
        assert_eq!(received(lines), [""; 0]);
    }

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn any_text_arrives_through_noise_and_lines_cut_short(text in "(?s).{0,400}", noise in ".*", cut in 0..70usize) {
            let lines = String::in_lines(&text.packed());
            prop_assert!(lines.iter().all(|line| line.len() < 80 && line.is_ascii()));
            let noisy = lines.into_iter().flat_map(|line| {
                [noise.clone(), line[..cut.min(line.len() - 1)].to_owned(), format!("$ {line}\r")]
            });
            prop_assert_eq!(received(noisy), [text]);
        }
    }
}
