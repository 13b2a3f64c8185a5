//! The lines of `BF.DEBUG` and `CF.DEBUG`.

/// `name:value name:value ...`
pub fn debug_line(fields: &[(&str, u64)]) -> String {
    let (mut line, mut digits) = (String::with_capacity(128), itoa::Buffer::new());
    for &(name, value) in fields {
        line.extend([name, ":", digits.format(value), " "]);
    }
    line.pop();
    line
}
