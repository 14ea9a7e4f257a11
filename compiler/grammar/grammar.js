/**
 * The Agency language. After a change, run `tree-sitter generate` here and rebuild the extension.
 *
 * Rules that have a better message than "unexpected token", such as what may be assigned to,
 * are left to the compiler's reader of this tree.
 */

const PREC = {
  open: 1, // forms whose last operand reaches as far right as it can
  pipe: 2,
  catch: 3,
  or: 4,
  and: 5,
  equality: 6,
  relation: 7,
  sum: 8,
  product: 9,
  power: 10,
  cast: 11,
  is: 12,
  unary: 13,
  postfix: 14,
  keyword: 15,
};

const TYPE_PREC = { function: 1, union: 2, intersection: 3, keyof: 4, postfix: 5 };

const BINARY_OPERATORS = [
  [prec.left, PREC.pipe, ["|>"]],
  [prec.left, PREC.catch, ["catch"]],
  [prec.left, PREC.or, ["||", "??"]],
  [prec.left, PREC.and, ["&&"]],
  [prec.left, PREC.equality, ["==", "!=", "===", "!==", "=~", "!~"]],
  [prec.left, PREC.relation, ["<", "<=", ">", ">=", "in", "instanceof"]],
  [prec.left, PREC.sum, ["+", "-"]],
  [prec.left, PREC.product, ["*", "/", "%"]],
  [prec.right, PREC.power, ["**"]],
];

// Never the name of a variable, though a field or a named argument may have one.
const RESERVED = [
  "await", "break", "const", "continue", "def", "else", "export", "false", "for", "goto", "if",
  "import", "let", "new", "null", "return", "true", "try", "typeof", "undefined", "while",
];

// Keywords only where their construct follows. Anywhere else they are names.
const CONTEXTUAL = [
  "destructive", "effect", "effectSet", "finalize", "fork", "forkShared", "handle", "handoff",
  "idempotent", "interrupt", "match", "node", "optimize", "parallel", "race", "raceShared",
  "raise", "schema", "seq", "static", "subthread", "thread", "type",
];

const IMPORT_MARKERS = ["safe", "idempotent", "destructive", "type"];
const IMPORT_KINDS = ["node", "test", "type"];

const separated = (rule, separator) => seq(rule, repeat(seq(separator, rule)));
const list = (open, item, close) =>
  seq(open, optional(seq(separated(item, ","), optional(","))), close);
const maybe = (name, rule) => optional(field(name, rule));
const anyWord = ($) => reserved("none", $.identifier);
const arrow = () => choice("->", "=>");
const tags = ($) => repeat(field("tag", $.tag));
const modifier = (word) => maybe("modifier", word);
const annotation = ($) => seq(field("type", $._type), maybe("validated", "!"));
const inString = (pattern) => token.immediate(prec(1, pattern));

const quoted = ($, quote) =>
  seq(
    quote,
    repeat(
      choice(
        inString(new RegExp(`[^${quote}\\\\$]+|\\$`)),
        $.escape_sequence,
        field("interpolation", $.interpolation),
      ),
    ),
    token.immediate(quote),
  );

// A backslash escapes only `${` and the closing quotes.
const tripleQuoted = ($, quote) =>
  seq(
    quote.repeat(3),
    repeat(
      choice(
        inString(new RegExp(`[^${quote}\\\\$]+|[${quote}\\\\$]`)),
        alias(inString(choice("\\${", `\\${quote.repeat(3)}`)), $.escape_sequence),
        field("interpolation", $.interpolation),
      ),
    ),
    alias(inString(quote.repeat(3)), quote.repeat(3)),
  );

const arrayOf = (element) =>
  prec(TYPE_PREC.postfix, seq(field("element", element), "[", "]"));
const unionOf = (left, right) =>
  prec.left(TYPE_PREC.union, seq(field("left", left), "|", field("right", right)));

module.exports = grammar({
  name: "agency",

  word: ($) => $.identifier,
  extras: ($) => [/[\s\u00a0\ufeff]/, $.comment],
  reserved: { global: (_) => RESERVED, none: (_) => [] },
  supertypes: ($) => [$._expression, $._type],

  // See src/scanner.c.
  externals: ($) => [$._line_end, $._before_block_parameters, $._recovering],

  inline: ($) => [$._binding, $._end],

  conflicts: ($) => [
    // An arm starts with a pattern or an expression, and the two can look alike.
    [$.array, $.array_pattern],
    [$.object, $.object_pattern],
    [$._expression, $._pattern],
    [$._expression, $._literal],
    [$._expression, $.rest_pattern],
    [$._expression, $.negative_number],
    [$.entry, $.field_pattern],
    [$._name, $.named_type],
    [$.object, $.object_type],
    // `race [x for ...]` or `race[0]`.
    [$._name, $.comprehension],
    // `(T)` or `(T) -> U`.
    [$.parenthesized_type, $.function_type_parameter],
  ],

  rules: {
    module: ($) => repeat($._top_level),

    _top_level: ($) =>
      choice(
        $._statement,
        $.function_declaration,
        seq(choice($.import_declaration, $.reexport_declaration), $._end),
      ),

    _end: ($) => choice(";", $._line_end),

    // Declarations

    import_declaration: ($) =>
      seq(
        "import",
        choice(
          seq(maybe("kind", choice(...IMPORT_KINDS)), field("names", $.import_list)),
          $._namespace,
          seq(
            field("default", choice($.identifier, alias(choice(...IMPORT_KINDS), $.identifier))),
            optional(seq(",", choice(field("names", $.import_list), $._namespace))),
          ),
        ),
        "from",
        field("source", $.string),
      ),

    reexport_declaration: ($) =>
      seq("export", choice("*", field("names", $.import_list)), "from", field("source", $.string)),

    _namespace: ($) => seq("*", "as", field("namespace", $.identifier)),

    import_list: ($) => list("{", field("item", $.imported_name), "}"),

    imported_name: ($) =>
      seq(
        maybe("marker", choice(...IMPORT_MARKERS)),
        field(
          "name",
          choice($.identifier, $.hole_name, alias(choice(...IMPORT_MARKERS), $.identifier)),
        ),
        optional(seq("as", field("alias", $.identifier))),
      ),

    function_declaration: ($) =>
      seq(
        tags($),
        modifier("export"),
        repeat(field("modifier", choice("destructive", "idempotent", "handoff"))),
        field("kind", choice("def", "node")),
        field("name", choice($.identifier, $.hole_name)),
        optional($._type_parameters),
        field("parameters", $.parameters),
        optional(seq(choice(":", "->"), annotation($))),
        optional($._raises),
        field("body", $.body),
      ),

    parameters: ($) => list("(", field("item", $.parameter), ")"),

    parameter: ($) =>
      seq(
        maybe("variadic", "..."),
        field("name", $.identifier),
        maybe("optional", "?"),
        optional(seq(":", annotation($))),
        optional(seq("=", field("default", $._expression))),
      ),

    variable_declaration: ($) =>
      seq(
        tags($),
        modifier("export"),
        modifier("optimize"),
        modifier("static"),
        field("kind", choice("let", "const")),
        field("target", $._binding),
        optional(seq(":", annotation($))),
        optional(seq("=", field("value", $._expression))),
      ),

    // `total: number = 2`, which only `@tc-nocheck` allows.
    bare_declaration: ($) =>
      seq(field("target", $.identifier), ":", annotation($), "=", field("value", $._expression)),

    type_declaration: ($) =>
      seq(
        tags($),
        modifier("export"),
        "type",
        field("name", $.identifier),
        optional($._type_parameters),
        maybe("parameters", $.parameters),
        "=",
        field("type", $._type),
      ),

    _type_parameters: ($) => list("<", field("type_parameter", $.type_parameter), ">"),

    type_parameter: ($) =>
      seq(field("name", $.identifier), optional(seq("=", field("default", $._type)))),

    effect_declaration: ($) =>
      seq(
        tags($),
        modifier("export"),
        "effect",
        field("name", $._effect),
        field("payload", $.object_type),
      ),

    effect_set_declaration: ($) =>
      seq(
        modifier("export"),
        "effectSet",
        field("name", $.identifier),
        "=",
        field("effects", $.effect_set),
      ),

    tag: ($) => seq("@", field("name", $.identifier), maybe("arguments", $.arguments)),

    // Statements

    body: ($) => seq("{", repeat($._statement), "}"),

    _statement: ($) =>
      choice(
        ";",
        $._compound_statement,
        seq(
          choice(
            $._simple_statement,
            $.type_declaration,
            $.effect_declaration,
            $.effect_set_declaration,
          ),
          $._end,
        ),
      ),

    _simple_statement: ($) =>
      choice(
        $.expression_statement,
        $.variable_declaration,
        $.bare_declaration,
        $.assignment,
        $.return_statement,
        $.goto_statement,
        $.break_statement,
        $.continue_statement,
        $.debugger_statement,
        $.with_statement,
      ),

    _compound_statement: ($) =>
      choice(
        $.if_statement,
        $.while_statement,
        $.for_statement,
        $.handle_statement,
        $.parallel_statement,
        $.seq_statement,
        $.destructive_statement,
        $.finalize_statement,
      ),

    expression_statement: ($) =>
      prec(PREC.open, seq(modifier("static"), field("value", $._expression))),

    assignment: ($) => seq(field("target", $._expression), "=", field("value", $._expression)),

    return_statement: ($) => seq("return", maybe("value", $._expression)),
    goto_statement: ($) => seq("goto", field("call", $._expression)),
    break_statement: (_) => "break",
    continue_statement: (_) => "continue",

    debugger_statement: ($) =>
      seq("debugger", maybe("label", choice($.string, $.arguments))),

    with_statement: ($) =>
      seq(field("statement", $._simple_statement), "with", field("handler", $._path)),

    if_statement: ($) =>
      seq(
        "if",
        field("condition", $.parenthesized_expression),
        field("body", $.body),
        repeat(field("branch", $.else_if_clause)),
        optional(seq("else", field("otherwise", $.body))),
      ),

    else_if_clause: ($) =>
      seq("else", "if", field("condition", $.parenthesized_expression), field("body", $.body)),

    while_statement: ($) =>
      seq("while", field("condition", $.parenthesized_expression), field("body", $.body)),

    for_statement: ($) => seq("for", "(", $._iteration, ")", field("body", $.body)),

    _iteration: ($) =>
      seq(
        field("target", $._binding),
        optional(seq(",", field("second", $._binding))),
        "in",
        field("iterable", $._expression),
      ),

    handle_statement: ($) =>
      seq(
        "handle",
        field("body", $.body),
        "with",
        field("handler", choice($._path, alias($._handler_block, $.block))),
      ),

    _handler_block: ($) => seq(field("parameters", $.parameters), field("body", $.body)),

    parallel_statement: ($) =>
      prec(PREC.keyword, seq("parallel", maybe("arguments", $.arguments), field("body", $.body))),

    seq_statement: ($) => seq("seq", field("body", $.body)),
    destructive_statement: ($) => seq("destructive", field("body", $.body)),
    finalize_statement: ($) => seq("finalize", field("block", $.block)),

    // Expressions

    _expression: ($) =>
      choice(
        $._name,
        $.null,
        $.boolean,
        $.number,
        $.string,
        $.multiline_string,
        $.regex,
        $.array,
        $.object,
        $.comprehension,
        $.parenthesized_expression,
        $.member_expression,
        $.index_expression,
        $.slice_expression,
        $.call_expression,
        $.new_expression,
        $.await_expression,
        $.try_expression,
        $.unary_expression,
        $.update_expression,
        $.is_expression,
        $.cast_expression,
        $.binary_expression,
        $.compound_assignment,
        $.conditional_expression,
        $.inline_block,
        $.match_expression,
        $.interrupt_expression,
        $.thread_expression,
        $.schema_expression,
        $.code_literal,
        $.hole,
        $.splice,
      ),

    _name: ($) =>
      choice(
        $.identifier,
        alias(choice(...CONTEXTUAL), $.identifier),
        prec(PREC.keyword, alias("sync", $.identifier)),
      ),

    _path: ($) => choice($.identifier, alias($._path_member, $.member_expression)),
    _path_member: ($) => seq(field("value", $._path), ".", field("name", anyWord($))),

    parenthesized_expression: ($) => seq("(", field("value", $._expression), ")"),

    array: ($) => list("[", field("item", choice($._expression, $.spread)), "]"),
    object: ($) => list("{", field("item", choice($.entry, $.spread)), "}"),
    spread: ($) => seq("...", field("value", $._expression)),

    entry: ($) =>
      choice(
        field("key", anyWord($)),
        seq(
          field("key", choice(anyWord($), $.string, $.number, $.computed_key)),
          ":",
          field("value", $._expression),
        ),
      ),

    computed_key: ($) => seq("[", field("value", $._expression), "]"),

    comprehension: ($) =>
      seq(
        maybe("mode", choice("fork", "forkShared", "race", "raceShared")),
        "[",
        field("element", $._expression),
        "for",
        $._iteration,
        optional(seq("if", field("condition", $._expression))),
        "]",
      ),

    member_expression: ($) =>
      prec(
        PREC.postfix,
        seq(
          field("value", $._expression),
          choice(".", field("optional", "?.")),
          field("name", anyWord($)),
        ),
      ),

    index_expression: ($) =>
      prec(
        PREC.postfix,
        seq(
          field("value", $._expression),
          maybe("optional", "?."),
          "[",
          field("index", $._expression),
          "]",
        ),
      ),

    slice_expression: ($) =>
      prec(
        PREC.postfix,
        seq(
          field("value", $._expression),
          maybe("optional", "?."),
          "[",
          maybe("start", $._expression),
          ":",
          maybe("end", $._expression),
          "]",
        ),
      ),

    call_expression: ($) =>
      prec.right(
        PREC.postfix,
        seq(
          field("callee", $._expression),
          maybe("optional", "?."),
          field("arguments", $.arguments),
          maybe("block", $.block),
        ),
      ),

    arguments: ($) =>
      list("(", field("item", choice($._expression, $.named_argument, $.spread)), ")"),

    named_argument: ($) =>
      seq(
        field("name", choice($._name, alias(choice(...RESERVED), $.identifier))),
        ":",
        field("value", $._expression),
      ),

    block: ($) =>
      seq(
        optional(seq($._before_block_parameters, "as", optional($._block_parameters))),
        field("body", $.body),
      ),

    inline_block: ($) =>
      prec.right(
        PREC.open,
        seq("\\", optional($._block_parameters), arrow(), field("value", $._expression)),
      ),

    _block_parameters: ($) => field("parameters", choice($.identifier, $.parameters)),

    new_expression: ($) =>
      seq(
        "new",
        field("callee", $._path),
        optional($._type_arguments),
        field("arguments", $.arguments),
      ),

    await_expression: ($) =>
      prec(PREC.unary, seq(choice("await", "sync"), field("value", $._expression))),

    try_expression: ($) => prec(PREC.unary, seq("try", field("value", $._expression))),

    unary_expression: ($) =>
      prec(
        PREC.unary,
        seq(
          field("operator", choice("!", "-", "+", "++", "--", "typeof", "void")),
          field("operand", $._expression),
        ),
      ),

    update_expression: ($) =>
      prec(
        PREC.postfix,
        seq(field("target", $._expression), field("operator", choice("++", "--"))),
      ),

    is_expression: ($) =>
      prec.left(PREC.is, seq(field("value", $._expression), "is", field("pattern", $._test))),

    cast_expression: ($) =>
      prec.left(PREC.cast, seq(field("value", $._expression), "as", $._cast_type)),

    _cast_type: ($) => prec.right(annotation($)),

    binary_expression: ($) =>
      choice(
        ...BINARY_OPERATORS.map(([associate, level, operators]) =>
          associate(
            level,
            seq(
              field("left", $._expression),
              field("operator", operators.length > 1 ? choice(...operators) : operators[0]),
              field("right", $._expression),
            ),
          ),
        ),
      ),

    compound_assignment: ($) =>
      prec.right(
        PREC.open,
        seq(
          field("target", $._expression),
          field("operator", choice("+=", "-=", "*=", "/=", "%=", "**=", "&&=", "||=", "??=")),
          field("value", $._expression),
        ),
      ),

    conditional_expression: ($) =>
      prec.right(
        PREC.open,
        seq(
          "if",
          field("condition", $._expression),
          "then",
          field("consequence", $._expression),
          "else",
          field("alternative", $._expression),
        ),
      ),

    match_expression: ($) =>
      prec(
        PREC.keyword,
        seq(
          "match",
          field("subject", $.parenthesized_expression),
          "{",
          repeat(field("arm", $.match_arm)),
          "}",
        ),
      ),

    match_arm: ($) =>
      choice(
        seq(
          field("pattern", choice($._expression, $._shape, $.typed_pattern, $.is_pattern)),
          optional(seq("if", field("guard", $._expression))),
          arrow(),
          choice(
            $._braced_result,
            seq(field("body", $._simple_statement), choice(",", $._end)),
            seq(field("body", $._compound_statement), choice(",", $._end)),
          ),
        ),
        // The arrow is optional between `is PATTERN` and a body.
        seq(field("pattern", $.is_pattern), $._braced_result),
      ),

    _braced_result: ($) =>
      seq(field("body", alias($._arm_body, $.body)), optional(choice(",", ";"))),

    // After the arrow, a brace opens a body and never an object.
    _arm_body: ($) => seq(alias(token(prec(1, "{")), "{"), repeat($._statement), "}"),

    interrupt_expression: ($) =>
      prec(
        PREC.keyword,
        seq(
          choice("interrupt", "raise", seq("raise", "interrupt")),
          maybe("effect", $._effect),
          field("arguments", $.arguments),
        ),
      ),

    thread_expression: ($) =>
      prec(
        PREC.keyword,
        seq(
          field("kind", choice("thread", "subthread")),
          maybe("arguments", $.arguments),
          field("body", $.body),
        ),
      ),

    schema_expression: ($) =>
      prec(
        PREC.keyword,
        seq("schema", choice(seq("(", field("type", $._type), ")"), $._schema_argument)),
      ),

    _schema_argument: ($) => seq("<", field("type", $._type), ">"),

    // Templates

    code_literal: ($) => seq("[|", repeat($._top_level), "|]"),

    hole: ($) =>
      prec.right(seq(field("name", $.hole_name), optional(seq(":", field("type", $._type))))),

    splice: ($) => seq("$(", field("value", $._expression), ")"),

    // Patterns

    _binding: ($) => choice($.identifier, $.array_pattern, $.object_pattern),

    _pattern: ($) => choice($._name, $._literal, $._shape),

    // What follows `is`, or a key in an object pattern. There a bare name is a type.
    _test: ($) => prec.right(choice($._literal, $._shape, $._tested_type)),

    _shape: ($) => choice($.array_pattern, $.object_pattern, $.result_pattern, $.effect_pattern),

    _element: ($) => choice($._pattern, $.typed_pattern),

    // An arm that reads as either a pattern or an expression is a pattern.
    array_pattern: ($) =>
      prec.dynamic(1, list("[", field("item", choice($._element, $.rest_pattern)), "]")),

    object_pattern: ($) =>
      prec.dynamic(1, list("{", field("item", choice($.field_pattern, $.rest_pattern)), "}")),

    rest_pattern: ($) => seq("...", field("name", $._name)),

    field_pattern: ($) =>
      choice(
        field("key", anyWord($)),
        seq(field("key", choice(anyWord($), $.string)), "as", field("alias", $.identifier)),
        seq(
          field("key", choice(anyWord($), $.string)),
          ":",
          field("pattern", $._test),
          optional(seq(":", field("type", $._tested_type))),
        ),
      ),

    result_pattern: ($) =>
      prec.right(seq(field("kind", choice("success", "failure")), optional($._inner_pattern))),

    effect_pattern: ($) =>
      prec.right(seq(field("effect", $.effect_name), optional($._inner_pattern))),

    _inner_pattern: ($) => seq("(", field("inner", $._element), ")"),

    typed_pattern: ($) =>
      seq(
        field("pattern", $._pattern),
        ":",
        field("type", choice($._tested_type, $.object_type)),
      ),

    is_pattern: ($) => seq("is", field("pattern", $._test)),

    // A type that cannot be taken for a pattern, and does not run on into an arm's arrow.
    _tested_type: ($) =>
      choice(
        $.named_type,
        $.parenthesized_type,
        alias($._tested_array, $.array_type),
        alias($._tested_union, $.union_type),
      ),

    _tested_array: ($) => arrayOf($._tested_type),
    _tested_union: ($) => unionOf($._tested_type, choice($._tested_type, $.literal_type)),

    // Types

    _type: ($) =>
      choice(
        $.named_type,
        $.literal_type,
        $.array_type,
        $.indexed_type,
        $.object_type,
        $.union_type,
        $.intersection_type,
        $.keyof_type,
        $.function_type,
        $.parenthesized_type,
      ),

    named_type: ($) =>
      prec.right(
        seq(
          separated(field("name", $.identifier), "."),
          optional($._type_arguments),
          maybe("values", $.arguments),
        ),
      ),

    _type_arguments: ($) => seq("<", separated(field("argument", $._type), ","), optional(","), ">"),

    literal_type: ($) => field("value", $._literal),
    parenthesized_type: ($) => seq("(", field("type", $._type), ")"),
    array_type: ($) => arrayOf($._type),

    indexed_type: ($) =>
      prec(TYPE_PREC.postfix, seq(field("value", $._type), "[", field("index", $._type), "]")),

    object_type: ($) =>
      seq("{", repeat(seq(field("field", $.type_field), choice(",", $._end))), "}"),

    type_field: ($) =>
      seq(
        tags($),
        field("name", choice(anyWord($), $.string)),
        maybe("optional", "?"),
        ":",
        field("type", $._type),
      ),

    union_type: ($) =>
      choice(
        unionOf($._type, $._type),
        prec.left(TYPE_PREC.union, seq("|", field("right", $._type))),
      ),

    intersection_type: ($) =>
      prec.left(TYPE_PREC.intersection, seq(field("left", $._type), "&", field("right", $._type))),

    keyof_type: ($) => prec(TYPE_PREC.keyof, seq("keyof", field("operand", $._type))),

    function_type: ($) =>
      prec.right(
        TYPE_PREC.function,
        seq(
          list("(", field("parameter", $.function_type_parameter), ")"),
          arrow(),
          field("result", $._type),
          optional($._raises),
        ),
      ),

    function_type_parameter: ($) =>
      seq(
        maybe("variadic", "..."),
        optional(seq(field("name", $.identifier), maybe("optional", "?"), ":")),
        field("type", $._type),
      ),

    _raises: ($) => seq("raises", field("raises", choice($.identifier, $.effect_set))),

    effect_set: ($) =>
      choice(seq("<", field("anything", "*"), ">"), list("<", field("item", $._effect), ">")),

    _effect: ($) => choice($.identifier, $.effect_name),

    // Tokens

    _literal: ($) => choice($.null, $.boolean, $.number, $.negative_number, $.string),

    null: (_) => choice("null", "undefined"),
    boolean: (_) => choice("true", "false"),
    negative_number: ($) => seq("-", field("value", $.number)),

    // Takes in any letters that follow, so that `5min` is one number with an unknown unit.
    number: (_) => /\$?(\d[\d_]*(\.\d[\d_]*)?|\.\d[\d_]*)([eE][+-]\d)?\w*/,

    string: ($) => choice(quoted($, '"'), quoted($, "'"), quoted($, "`")),

    multiline_string: ($) => choice(tripleQuoted($, '"'), tripleQuoted($, "'")),

    escape_sequence: (_) => inString(/\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|u\{[\da-fA-F]+\}|[^\x00])/),

    interpolation: ($) => seq(alias(inString("${"), "${"), field("value", $._expression), "}"),

    regex: (_) => /re\/([^\/\\\[\n]|\\.|\[([^\]\\\n]|\\.)*\])+\/[a-zA-Z]*/,

    effect_name: (_) => /[_\p{XID_Start}]\p{XID_Continue}*(::\p{XID_Continue}+)+/,

    hole_name: (_) => /#(\.\.\.)?[_\p{XID_Start}]\p{XID_Continue}*/,

    identifier: (_) => /[_\p{XID_Start}]\p{XID_Continue}*/,

    comment: (_) => token(choice(/\/\/[^\n]*/, /\/\*[^*]*\*+([^\/*][^*]*\*+)*\//)),
  },
});
