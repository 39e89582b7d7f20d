//! Part of the build script: turns a grammar's node-types.json into the enums `Kind` and `Field`.

use std::collections::{BTreeMap, BTreeSet};

use heck::ToUpperCamelCase;
use serde_json::Value;

const SIGNS: [(char, &str); 31] = [
    ('!', "Bang"),
    ('"', "Quote"),
    ('#', "Hash"),
    ('$', "Dollar"),
    ('%', "Percent"),
    ('&', "Ampersand"),
    ('\'', "Apostrophe"),
    ('(', "OpenParenthesis"),
    (')', "CloseParenthesis"),
    ('*', "Star"),
    ('+', "Plus"),
    (',', "Comma"),
    ('-', "Minus"),
    ('.', "Dot"),
    ('/', "Slash"),
    (':', "Colon"),
    (';', "Semicolon"),
    ('<', "Less"),
    ('=', "Equals"),
    ('>', "Greater"),
    ('?', "Question"),
    ('@', "At"),
    ('[', "OpenBracket"),
    ('\\', "Backslash"),
    (']', "CloseBracket"),
    ('^', "Caret"),
    ('{', "OpenBrace"),
    ('|', "Bar"),
    ('}', "CloseBrace"),
    ('~', "Tilde"),
    ('\n', "Newline"),
];

/// `for_statement` is `ForStatement`, the keyword `end` is `EndToken`, and `&&` is `AmpersandAmpersandToken`.
fn variant(name: &str, is_named: bool) -> String {
    let spelled = |letter| SIGNS.iter().find(|sign| sign.0 == letter).map(|sign| format!(" {} ", sign.1));
    let words: String = name.chars().map(|letter| spelled(letter).unwrap_or(letter.into())).collect();
    words.to_upper_camel_case() + if is_named { "" } else { "Token" }
}

pub fn enums(node_types: &str) -> serde_json::Result<String> {
    let (mut kinds, mut fields) = (BTreeMap::<String, Vec<String>>::new(), BTreeSet::new());
    for node in serde_json::from_str::<Vec<Value>>(node_types)?.iter().filter(|node| node["subtypes"].is_null()) {
        let (name, is_named) = (node["type"].as_str().unwrap_or_default(), node["named"] == true);
        kinds.entry(variant(name, is_named)).or_default().push(format!("({name:?}, {is_named})"));
        fields.extend(node["fields"].as_object().into_iter().flat_map(|own| own.keys().cloned()));
    }
    let kind_names: String = kinds.keys().map(|kind| format!("{kind}, ")).collect();
    let kind_arms: String =
        kinds.iter().map(|(kind, keys)| format!("{} => Kind::{kind},\n", keys.join(" | "))).collect();
    let field_names: String = fields.iter().map(|field| variant(field, true) + ", ").collect();
    let field_arms: String =
        fields.iter().map(|field| format!("{field:?} => Some(Field::{}),\n", variant(field, true))).collect();
    Ok(format!(
        "#[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {{ {kind_names} Error }}
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Field {{ {field_names} }}
        fn kind_named(name: &str, is_named: bool) -> Kind {{ match (name, is_named) {{ {kind_arms} _ => Kind::Error }} }}
        fn field_named(name: &str) -> Option<Field> {{ match name {{ {field_arms} _ => None }} }}"
    ))
}
