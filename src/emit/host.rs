//! Splices calls to the launchers into the user's file, which otherwise keeps every byte.
//!
//! A region's own code stays too, as the branch that runs when the launcher declines. So the host
//! compiler checks it, and an `if` clause needs nothing more.

use std::ops::Range;

use minijinja::context;

use super::expr::type_name;
use super::launcher::{Call, Parameter, Passing};
use super::layout::string_literal;
use super::{names, render};
use crate::ir::{Lifetime, Piece, Rewrite, Site, SiteKind, Type, Unit, Vars};
use crate::options::{Form, Language};
use crate::plan::Plan;
use crate::source::{self, Sources, Span};

/// What the front end's designators call. The user's scope may have another use for these names.
const INTRINSICS: [&str; 4] = ["lbound", "size", "storage_size", "loc"];

/// Replaces `range` by `kept` and then `added`, which is whole lines that stand for those of `span`.
#[derive(Default)]
struct Edit {
    range: Range<usize>,
    kept: Vec<u8>,
    added: Vec<u8>,
    span: Option<Span>,
    /// Of edits at one place, the ends of inner constructs come first, and beginnings last.
    rank: i64,
}

pub fn splice(unit: &Unit, plans: &[Plan], calls: &[Call], sources: &Sources, language: Language) -> Vec<u8> {
    let mut text = unit.host.bytes.clone();
    unit.blanked.iter().for_each(|range| text[range.clone()].fill(b' '));
    let (mut edits, mut head, mut begins) = (Vec::new(), String::new(), Vec::new());
    for (at, ((site, plan), call)) in unit.sites.iter().zip(plans).zip(calls).enumerate() {
        let (directive, end) = (site.anchor.directive.clone(), site.anchor.end);
        let (begin, finish) = match language {
            Language::C => c_statements(site, &plan.vars, call, &mut head),
            Language::Fortran { form, .. } => fortran_statements(site, &plan.vars, call, form),
        };
        begins.push(begin.clone());
        if site.anchor.is_rewritten {
            continue;
        }
        let kept = if language == Language::C {
            commented(&text[directive.clone()])
        } else {
            text[directive.clone()].to_vec()
        };
        let start = site.anchor.start.unwrap_or(directive.end);
        edits.push(Edit { range: directive, kept, rank: 2, ..Edit::default() });
        edits.push(Edit {
            range: start..start,
            added: begin.into_bytes(),
            span: Some(site.span),
            rank: if site.anchor.start.is_some() { 1 } else { i64::MIN },
            ..Edit::default()
        });
        edits.extend(finish.map(|added| Edit {
            range: end..end,
            added: added.into_bytes(),
            rank: -(at as i64) - 1,
            ..Edit::default()
        }));
    }
    edits.extend(unit.rewrites.iter().map(|rewrite| rewritten(rewrite, &text, &begins, language)));
    edits.extend(unit.consumed.iter().map(|range| Edit {
        range: range.clone(),
        kept: commented(&text[range.clone()]),
        rank: 2,
        ..Edit::default()
    }));
    edits.extend(unit.replacements.iter().map(|(range, word)| Edit {
        range: range.clone(),
        kept: word.clone().into(),
        rank: 2,
        ..Edit::default()
    }));
    edits.sort_by_key(|edit| (edit.range.start, edit.rank));

    let mut output =
        Output { text: head.into_bytes(), places: &unit.host.places, line: 0, next: None, sources, language };
    let mut done = 0;
    for edit in edits {
        output.copy(&text[done..edit.range.start]);
        let newlines = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte == b'\n').count();
        let after = output.line + newlines(&text[edit.range.clone()]);
        output.copy(&edit.kept);
        (output.line, done) = (after, edit.range.end);
        if !edit.added.is_empty() {
            output.mark(edit.span);
            output.text.extend([&edit.added[..], b"\n"].concat());
            output.next = None;
        }
    }
    output.copy(&text[done..]);
    output.text
}

/// The host file so far. It gets a line marker wherever the compiler would otherwise name another line.
struct Output<'a> {
    text: Vec<u8>,
    places: &'a [Span],
    /// Of the user's text, from 0.
    line: usize,
    /// What the compiler takes the current line for.
    next: Option<Span>,
    sources: &'a Sources,
    language: Language,
}

impl Output<'_> {
    fn copy(&mut self, bytes: &[u8]) {
        for line in source::lines(bytes) {
            let place = self.places.get(self.line).copied();
            if place != self.next {
                self.mark(place);
            }
            self.text.extend(line);
            let is_whole = line.ends_with(b"\n");
            self.line += usize::from(is_whole);
            self.next = place.map(|place| Span::line(place.file, place.line + u32::from(is_whole)));
        }
    }

    /// Starts a line, which stands for `place`.
    fn mark(&mut self, place: Option<Span>) {
        self.text.extend(self.text.last().filter(|&&last| last != b'\n').map(|_| b'\n'));
        let Some(Span { file, line, .. }) = place else { return };
        let path = self.sources.path(file).as_os_str().as_encoded_bytes();
        if self.language == Language::C {
            return self.text.extend(format!("#line {line} {}\n", string_literal(path)).bytes());
        }
        // gfortran knows no octal escapes.
        let escaped = path.iter().flat_map(|&byte| match byte {
            b'"' | b'\\' => vec![b'\\', byte],
            ..b' ' => vec![b'?'],
            _ => vec![byte],
        });
        self.text.extend(format!("# {line} \"").bytes().chain(escaped).chain(*b"\"\n"));
    }
}

/// `calls` has the statements of each site.
fn rewritten(rewrite: &Rewrite, text: &[u8], calls: &[String], language: Language) -> Edit {
    let as_comment = |line: &[u8]| if line.starts_with(b"#") { line.to_vec() } else { [b"!", line].concat() };
    let pieces = rewrite.pieces.iter().map(|piece| match (piece, language) {
        (Piece::Statement(statement), Language::C) => statement.clone().into_bytes(),
        (Piece::Statement(statement), Language::Fortran { form, .. }) => {
            exactly_in_form(&statement.chars().map(|letter| letter as u8).collect::<Vec<_>>(), form)
        }
        (Piece::Site(site), _) => calls[*site].clone().into_bytes(),
    });
    let kept = match (&text[rewrite.range.clone()], language) {
        ([], _) => Vec::new(),
        (directive, Language::C) => commented(directive),
        (lines, _) => source::lines(lines).flat_map(as_comment).collect(),
    };
    let (added, rank) = (pieces.collect::<Vec<_>>().join(&b'\n'), i64::from(!rewrite.range.is_empty()));
    Edit { range: rewrite.range.clone(), kept, added, span: Some(rewrite.span), rank }
}

/// For a statement that may have a label, and strings that must not gain or lose a blank.
fn exactly_in_form(statement: &[u8], form: Form) -> Vec<u8> {
    match form {
        _ if statement.starts_with(b"!") => statement.to_vec(),
        Form::Free => [b"  ", statement].concat(),
        Form::Fixed { width } => {
            let (label, rest) = statement.split_at(statement.iter().take_while(|byte| byte.is_ascii_digit()).count());
            let lines: Vec<&[u8]> = rest.chunks(width.max(7) - 6).collect();
            [label, &b"      "[label.len().min(5)..], &lines.join(&b"\n     &"[..])].concat()
        }
    }
}

/// A C directive as a comment of as many lines.
fn commented(directive: &[u8]) -> Vec<u8> {
    let mut comment = b"/* ".to_vec();
    for &byte in directive {
        if matches!((comment.last(), byte), (Some(b'*'), b'/' | b'\\') | (Some(b'/'), b'*')) {
            comment.push(b' ');
        }
        comment.push(byte);
    }
    [comment.as_slice(), b" */"].concat()
}

/// What replaces the directive, and what follows its statement. Adds the prototypes to `head`.
fn c_statements(site: &Site, vars: &Vars, call: &Call, head: &mut String) -> (String, Option<String>) {
    let declare = |parameter: &Parameter| match (parameter.passing, vars[parameter.var].ty) {
        (Passing::Value, Type::Bool) => "_Bool",
        (Passing::Value, Type::Complex { bytes }) => {
            if bytes == 4 {
                "float _Complex"
            } else {
                "double _Complex"
            }
        }
        (Passing::Value, ty) => type_name(ty),
        _ => "void *",
    };
    let pass = |parameter: &Parameter| {
        let (var, designator) = (&vars[parameter.var], designator(parameter, vars));
        match parameter.passing {
            Passing::Value => designator,
            _ => format!("(void *){}{designator}", if var.is_array() { "" } else { "&" }),
        }
    };
    let types: Vec<&str> = call.parameters.iter().map(declare).collect();
    head.push_str(&format!(
        "_Bool {}({});\n",
        call.name,
        if types.is_empty() { "void".to_owned() } else { types.join(", ") }
    ));
    let invocation = format!("{}({})", call.name, call.parameters.iter().map(pass).collect::<Vec<_>>().join(", "));
    match site.kind {
        SiteKind::Compute(_) => (format!("if ({invocation}) {{}} else"), None),
        SiteKind::Declare(Lifetime::Program) => {
            (format!("__attribute__((constructor)) static void {}_at_start(void) {{ {invocation}; }}", call.name), None)
        }
        SiteKind::Data | SiteKind::Declare(Lifetime::Scope) => {
            const END: &str = "void acc2cu_data_end(int *);\n";
            head.push_str(if head.contains(END) { "" } else { END });
            let guard = format!("int {}_open __attribute__((cleanup(acc2cu_data_end), unused))", call.name);
            match site.kind {
                SiteKind::Data => (format!("{{ {guard} = {invocation};"), Some("}".to_owned())),
                _ => (format!("{guard} = {invocation};"), None),
            }
        }
        _ => (format!("{invocation};"), None),
    }
}

fn designator(parameter: &Parameter, vars: &Vars) -> String {
    vars[parameter.var].host().map(|host| host.designator.clone()).unwrap_or_default()
}

fn fortran_statements(site: &Site, vars: &Vars, call: &Call, form: Form) -> (String, Option<String>) {
    let block = |name: &str, parameters: Vec<&Parameter>| {
        // Fortran's names are short, ignore case, and start with a letter.
        let mut dummies: Vec<String> = Vec::new();
        for parameter in &parameters {
            let wanted: String =
                vars[parameter.var].name.to_ascii_lowercase().replace('$', "_").chars().take(50).collect();
            dummies.push(names::unique(&wanted, |name| dummies.iter().any(|taken| taken == name)));
        }
        let of_kind = |is_array: bool| -> Vec<String> {
            dummies
                .iter()
                .zip(&parameters)
                .filter(|(_, parameter)| (parameter.passing == Passing::Descriptor) == is_array)
                .map(|pair| pair.0.clone())
                .collect()
        };
        let hosts = || parameters.iter().filter_map(|parameter| vars[parameter.var].host());
        let mut imports: Vec<String> = hosts().filter_map(|host| host.import.clone()).collect();
        imports.sort();
        imports.dedup();
        let context = context! {
                   name, imports, optional => dummies.iter().zip(hosts()).filter(|(_, host)| host.is_optional).map(|pair| pair.0.clone()).collect::<Vec<_>>(),
        counters => (1..=15).map(|at| format!("acc2cu_row{at}")).filter(|counter| hosts().any(|host| host.designator.contains(counter))).collect::<Vec<_>>(),
        arrays => of_kind(true),
                   scalars => of_kind(false),
                   dummies => dummies.clone(),
                   arguments => parameters.iter().map(|parameter| designator(parameter, vars)).collect::<Vec<_>>(),
                   intrinsics => INTRINSICS.into_iter().filter(|name| hosts().any(|host| (host.has_no_address || *name == "loc" && !host.in_descriptor) && host.designator.starts_with(&format!("{name}(")) && !host.designator.ends_with(char::is_alphabetic))).collect::<Vec<_>>(),
                   keeps_host_code => matches!(site.kind, SiteKind::Compute(_)) && !site.anchor.is_rewritten,
               };
        in_form(&render("call.f90.j2", context), form)
    };
    let finish = match site.kind {
        SiteKind::Compute(_) => Some(in_form("  end if\nend block", form)),
        SiteKind::Data => Some(block(
            &format!("{}_end", call.name),
            call.parameters.iter().filter(|parameter| parameter.passing != Passing::Value).collect(),
        )),
        _ => None,
    };
    (block(&call.name, call.parameters.iter().collect()), finish)
}

/// Indents statements and continues the long ones.
fn in_form(statements: &str, form: Form) -> String {
    let (margin, width, line_end, continuation) = match form {
        Form::Free => ("  ", 100, " &", "        "),
        Form::Fixed { width } => ("      ", width.clamp(20, 72), "", "     &    "),
    };
    let mut lines = Vec::new();
    for statement in statements.lines() {
        let mut rest = format!("{margin}{statement}");
        while rest.len() > width {
            let blank = rest[..=width].rfind(' ').filter(|&at| at > continuation.len() + 6);
            // Within a name, free form needs an ampersand on both sides and no blank.
            let (at, line_end, joint) =
                blank.map_or((width, line_end.trim(), line_end.trim()), |at| (at, line_end, ""));
            lines.push(format!("{}{line_end}", &rest[..at]));
            rest = format!("{continuation}{joint}{}", rest[at..].trim_start());
        }
        lines.push(rest);
    }
    lines.join("\n")
}
