//! The wrapping of whatever Adamant stores: a mark, the build id, a checksum, then the contents.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::BUILD_ID;

const MARK: &[u8] = b"ADAMANT\0";
const CHECKSUM_AT: usize = MARK.len() + BUILD_ID.len();
const CONTENTS_AT: usize = CHECKSUM_AT + blake3::OUT_LEN;

/// Why stored bytes are refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BinaryError {
    #[error("the binary was not made by Adamant")]
    Foreign,
    #[error("the binary was made by another build of Adamant; build it again from source")]
    Stale,
    #[error("the binary is damaged")]
    Damaged,
}

pub(crate) fn seal(value: &impl Serialize) -> Vec<u8> {
    let header = [MARK, BUILD_ID.as_bytes(), &[0; blake3::OUT_LEN]].concat();
    let mut bytes = postcard::to_extend(value, header).expect("every sequence has a length");
    let checksum = blake3::hash(&bytes[CONTENTS_AT..]);
    bytes[CHECKSUM_AT..CONTENTS_AT].copy_from_slice(checksum.as_bytes());
    bytes
}

pub(crate) fn unseal<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, BinaryError> {
    if !bytes.starts_with(MARK) {
        return Err(BinaryError::Foreign);
    }
    let (header, contents) = bytes.split_at_checked(CONTENTS_AT).ok_or(BinaryError::Damaged)?;
    // A fuzzer could never guess its way past these two.
    if !cfg!(fuzzing) && &header[MARK.len()..CHECKSUM_AT] != BUILD_ID.as_bytes() {
        return Err(BinaryError::Stale);
    }
    if !cfg!(fuzzing) && blake3::hash(contents) != header[CHECKSUM_AT..] {
        return Err(BinaryError::Damaged);
    }
    postcard::from_bytes(contents).map_err(|_| BinaryError::Damaged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_changed_or_missing_byte_is_noticed() {
        let value = (7_u32, "text".to_owned());
        let bytes = seal(&value);
        assert_eq!(unseal(&bytes), Ok(value));
        for index in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[index] ^= 1;
            let expected = match index {
                _ if index < MARK.len() => BinaryError::Foreign,
                _ if index < CHECKSUM_AT => BinaryError::Stale,
                _ => BinaryError::Damaged,
            };
            assert_eq!(unseal::<(u32, String)>(&changed), Err(expected));
            assert!(unseal::<(u32, String)>(&bytes[..index]).is_err());
        }
    }
}
