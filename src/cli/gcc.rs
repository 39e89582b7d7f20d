//! GCC's flags: which compiler gets each, and what it means for the kernels.

use std::ffi::OsStr;

use super::invocation::{Input, Invocation};
use crate::driver::{Result, warn};

const QUERIES: &[&str] = &["-E", "-M", "-MM", "--version", "-dumpversion", "-dumpfullversion", "-dumpmachine"];
/// Kernels would read the program otherwise than the host compiler does.
const REFUSED: &[&str] = &["-S", "-m32", "-fshort-enums", "-fsingle-precision-constant", "-fd-lines-as-code"];
const REFUSED_STARTS: &[&str] = &["-x", "-freal-", "-finteger-", "-fdefault-real-1", "-fpack-"];
const FORTRAN_STARTS: &[&str] = &[
    "-fcheck=",
    "-ffree-line",
    "-std=f",
    "-std=legacy",
    "-fimplicit-none",
    "-fallow-argument",
    "-fbacktrace",
    "-fconvert=",
    "-fno-automatic",
    "-frecursive",
    "-fbackslash",
    "-ffpe-",
];
/// GCC would stop at any other flag, which is therefore taken for one of PGI's.
const KNOWN_STARTS: &[&str] = &[
    "-f",
    "-W",
    "-O",
    "-g",
    "-m",
    "-std=",
    "-static-",
    "-shared-",
    "-nostd",
    "-pedantic",
    "-save-temps",
    "-isys",
    "--",
];
const KNOWN: &[&str] =
    &["-w", "-v", "-p", "-pg", "-pipe", "-pthread", "-ansi", "-H", "-P", "-C", "-dM", "-dD", "-undef", "-traditional"];
const FOR_LINKER: &[&str] = &["-shared", "-static", "-rdynamic", "-s", "-pie", "-no-pie"];

impl Invocation {
    pub(super) fn gcc_flag(&mut self, text: &str, argument: &OsStr) -> Result<()> {
        let starts = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
        let is_own_option = text.starts_with("--") && !starts(&["--coverage", "--sysroot="]);
        let list = match text {
            "-c" => {
                self.only_compiles = true;
                return Ok(());
            }
            _ if QUERIES.contains(&text) || starts(&["-print-"]) => &mut self.queries,
            _ if REFUSED.contains(&text) || starts(REFUSED_STARTS) => {
                return Err(format!("acc2cu does not take {text}").into());
            }
            _ if is_own_option => return Err(format!("acc2cu has no option {text}").into()),
            "-MD" | "-MMD" | "-MP" | "-MG" => &mut self.dependency_flags,
            _ if FOR_LINKER.contains(&text) || starts(&["-Wl,"]) => {
                self.inputs.push(Input::ForLinker(argument.to_owned()));
                return Ok(());
            }
            _ if self.fortran_dialect(text) || starts(FORTRAN_STARTS) || text == "-std=gnu" => &mut self.fortran_flags,
            _ if starts(&["-std=c++", "-std=gnu++"]) => &mut self.cxx_flags,
            _ if starts(&["-std="]) => &mut self.c_flags,
            _ if KNOWN.contains(&text) || starts(KNOWN_STARTS) => {
                let options = &mut self.options;
                options.unsigned_char = (options.unsigned_char || text == "-funsigned-char") && text != "-fsigned-char";
                options.openmp |= text == "-fopenmp";
                self.gpu.wants_fma |= matches!(text, "-Ofast" | "-ffast-math");
                &mut self.host_flags
            }
            _ => {
                warn(&format!("acc2cu does not know the flag {text}; it is ignored"));
                return Ok(());
            }
        };
        list.push(argument.to_owned());
        Ok(())
    }

    /// Notes a flag that changes how Fortran is read, and says whether it is one.
    fn fortran_dialect(&mut self, text: &str) -> bool {
        let options = &mut self.options;
        match (text, text.strip_prefix("-ffixed-line-length-")) {
            (_, Some(width)) => {
                options.fixed_width = Some(width.parse().ok().filter(|&width| width > 0).unwrap_or(usize::MAX))
            }
            ("-fdefault-real-8", _) => {
                // Without -fdefault-double-8, this doubles `double precision` as well.
                let keeps_double = self.fortran_flags.contains(&"-fdefault-double-8".into());
                (options.kinds.real, options.kinds.double) = (8, if keeps_double { 8 } else { 16 });
            }
            ("-fdefault-double-8", _) => options.kinds.double = 8,
            ("-fdefault-integer-8", _) => options.kinds.integer = 8,
            ("-ffree-form" | "-ffixed-form", _) => options.free_form = Some(text == "-ffree-form"),
            ("-cpp" | "-nocpp", _) => options.preprocess = Some(text == "-cpp"),
            _ => return false,
        }
        true
    }
}
