//! The file that holds the Bazaar's access key.

use std::{fs::File, io::Read};

use secrecy::SecretString;

/// A key has at most 81 characters. The bound stops a wrong path from filling memory.
const FILE_BYTES_MAX: u64 = 4096;
/// 32 random bytes in base64url.
const SECRET_CHARS: usize = 43;

/// No error repeats the path: an operator may have put the key itself there.
pub(super) fn read(path: &str) -> Result<SecretString, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(FILE_BYTES_MAX).read_to_end(&mut bytes))
        .map_err(|error| format!("must be the path of a readable file: {}", error.kind()))?;
    let text = str::from_utf8(&bytes).map_err(|_| "names a file that is not saved as UTF-8")?;
    let key = text.trim_start_matches('\u{feff}').trim();
    if is_access_key(key) {
        return Ok(key.into());
    }
    Err("names a file that must hold one access key, r402_<id>_<secret>, and nothing else".into())
}

fn is_access_key(key: &str) -> bool {
    let Some((id, secret)) = key.strip_prefix("r402_").and_then(|rest| rest.split_once('_')) else {
        return false;
    };
    (3..=32).contains(&id.len())
        && !id.starts_with('-')
        && id.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        && secret.len() == SECRET_CHARS
        && secret.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    fn key(id: &str, secret_chars: usize) -> String {
        format!("r402_{id}_{}", "_-9z".chars().cycle().take(secret_chars).collect::<String>())
    }

    fn saved(bytes: &[u8]) -> Result<String, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        read(file.path().to_str().unwrap()).map(|key| key.expose_secret().to_owned())
    }

    #[test]
    fn the_form_is_exact() {
        for id in ["abc", "hosted-mcp", &"7".repeat(32)] {
            assert!(is_access_key(&key(id, 43)), "{id}");
        }
        for id in ["ab", "-abc", "Abc", &"7".repeat(33)] {
            assert!(!is_access_key(&key(id, 43)), "{id}");
        }
        for wrong in [key("abc", 42), key("abc", 44), key("abc", 42) + "=", String::new()] {
            assert!(!is_access_key(&wrong), "{wrong}");
        }
    }

    #[test]
    fn a_file_is_read_as_editors_save_it_or_refused_with_the_cause() {
        let key = key("abc", 43);
        assert_eq!(saved(format!("\u{feff} {key}\r\n").as_bytes()), Ok(key.clone()));
        let utf16: Vec<u8> =
            format!("\u{feff}{key}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(saved(&utf16).unwrap_err(), "names a file that is not saved as UTF-8");
        assert!(saved(format!("\"{key}\"").as_bytes()).unwrap_err().contains("nothing else"));
    }
}
