//! Reads what `ptxas -v` prints.

use std::collections::BTreeMap;

use acc2cu::report::listing::Resources;

/// By each kernel's name in the source.
pub fn resources(report: &str) -> BTreeMap<String, Vec<Resources>> {
    let mut found: BTreeMap<String, Vec<Resources>> = BTreeMap::new();
    for entry in report.split("Compiling entry function '").skip(1) {
        let quoted: Vec<&str> = entry.splitn(4, '\'').collect();
        let number_before = |words: &str| {
            entry.split_once(words).and_then(|(before, _)| before.rsplit(' ').next()?.parse().ok()).unwrap_or(0)
        };
        let mangled = quoted[0].trim_start_matches(['_', 'Z', 'L']);
        let (length, rest) = mangled.split_at(mangled.bytes().take_while(u8::is_ascii_digit).count());
        let name = length.parse().ok().and_then(|length| rest.get(..length));
        let architecture =
            quoted.get(2).and_then(|name| name.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().ok());
        if let Some((name, architecture)) = name.zip(architecture) {
            let [registers, shared_bytes, constant_bytes, local_bytes] =
                [" registers", " bytes smem", " bytes cmem[0]", " bytes stack frame"].map(number_before);
            found.entry(name.to_owned()).or_default().push(Resources {
                architecture,
                registers,
                shared_bytes,
                constant_bytes,
                local_bytes,
            });
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_assemblers_report_is_read_by_kernel() {
        let report = "ptxas info    : Compiling entry function '_Z7main_12Pfl' for 'sm_90'\n\
                      ptxas info    : Function properties for _Z7main_12Pfl\n    16 bytes stack frame, 0 bytes spill stores\n\
                      ptxas info    : Used 14 registers, used 1 barriers, 256 bytes smem\n";
        let expected =
            Resources { architecture: 90, registers: 14, shared_bytes: 256, constant_bytes: 0, local_bytes: 16 };
        assert_eq!(resources(report), BTreeMap::from([("main_12".to_owned(), vec![expected])]));
    }
}
