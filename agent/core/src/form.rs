//! The framing of `multipart/form-data`.

/// Follows each part's content.
pub const PART_END: &str = "\r\n";

pub fn content_type(boundary: &str) -> String {
    format!("multipart/form-data; boundary={boundary}")
}

/// What comes before a part's content.
pub fn part_head(
    boundary: &str,
    name: &str,
    file_name: Option<&str>,
    content_type: Option<&str>,
) -> String {
    // The escapes that HTML gives a name.
    let escaped = |text: &str| text.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
    let mut head =
        format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{}\"", escaped(name));
    if let Some(file_name) = file_name {
        head += &format!("; filename=\"{}\"", escaped(file_name));
    }
    if let Some(content_type) = content_type {
        head += &format!("\r\nContent-Type: {}", content_type.replace(char::is_control, ""));
    }
    head + "\r\n\r\n"
}

/// What follows the last part.
pub fn end(boundary: &str) -> String {
    format!("--{boundary}--\r\n")
}
