/**
 * One PGI Accelerator or OpenACC directive: the text after `#pragma acc` or `!$acc`, with its
 * continuation lines joined, and in lower case if it is Fortran.
 *
 * An expression is only delimited here. The host language's grammar parses it.
 */

const commaSeparated = (rule) => seq(rule, repeat(seq(",", rule)));

const VARIABLE_CLAUSES = [
  "copy", "copyin", "copyout", "create", "local", "present", "no_create", "delete",
  "pcopy", "pcopyin", "pcopyout", "pcreate",
  "present_or_copy", "present_or_copyin", "present_or_copyout", "present_or_create",
  "deviceptr", "use_device", "attach", "detach", "device_resident", "link",
  "private", "firstprivate", "self", "host", "device", "updatein", "updateout",
];

export default grammar({
  name: "directive",

  rules: {
    directive: ($) =>
      seq(
        optional($.end),
        field("name", $.name),
        optional(field("arguments", $.arguments)),
        repeat(seq(optional(","), $._clause)),
      ),

    end: () => "end",

    name: () =>
      choice(
        seq(choice("region", "kernels", "parallel", "serial"), optional(choice("do", "for", "loop"))),
        seq("data", optional("region")),
        // CUDA Fortran. Its chevrons arrive as the clause `launch(…)`.
        seq("kernel", "do"),
        seq(choice("enter", "exit"), "data"),
        "do", "for", "loop",
        "update", "updatein", "updateout",
        "wait", "cache", "routine", "atomic", "host_data", "init", "set", "shutdown",
        "declare", "mirror", "reflected", "device", "copy", "copyin", "copyout", "local",
      ),

    _clause: ($) => choice($.variable_clause, $.reduction_clause, $.clause),

    variable_clause: ($) =>
      prec.right(
        seq(
          field("name", alias(choice(...VARIABLE_CLAUSES), $.identifier)),
          optional(seq("(", optional(seq(field("modifier", $.identifier), ":")), commaSeparated($._item), ")")),
        ),
      ),

    // The legacy `host(n)` takes a width.
    _item: ($) => choice($.variable, alias(/\d+/, $.expression)),

    reduction_clause: ($) =>
      seq(
        field("name", alias(choice("reduction", "reduce"), $.identifier)),
        "(",
        field("operator", alias(/[^\s:(),]+/, $.operator)),
        ":",
        commaSeparated($.variable),
        ")",
      ),

    clause: ($) => seq(field("name", $.identifier), optional(field("arguments", $.arguments))),

    arguments: ($) => seq("(", optional(commaSeparated($._subscript)), ")"),

    // `grid%u(1:n, :)` or `grid->u[0:n][0:m]`. Only the last subscripts select a section.
    variable: ($) => seq($.identifier, repeat(choice($.subscripts, $.member))),

    member: ($) => seq(choice("%", ".", "->"), $.identifier),

    subscripts: ($) => choice(seq("(", commaSeparated($._subscript), ")"), seq("[", $._subscript, "]")),

    _subscript: ($) => choice($.expression, $.range),

    range: ($) =>
      seq(
        optional(field("start", $.expression)),
        ":",
        optional(field("end", $.expression)),
        // `wait(devnum: 0 : queues: 1)` has a fourth part.
        repeat(seq(":", field("stride", $.expression))),
      ),

    expression: ($) => repeat1(choice(/[^\s()\[\],:?]+/, $._group, $._condition)),

    _group: ($) => choice($.arguments, seq("[", $._subscript, "]")),

    _condition: ($) => seq("?", $.expression, ":"),

    identifier: () => /[A-Za-z_$][A-Za-z0-9_$]*/,
  },
});
