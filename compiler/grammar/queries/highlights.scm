; Where several patterns match one node, the last wins.

(identifier) @variable

(member_expression name: (identifier) @property)
(entry key: (identifier) @property)
(field_pattern key: (identifier) @property)
(type_field name: (identifier) @property)

(parameter name: (identifier) @variable.parameter)
(block parameters: (identifier) @variable.parameter)
(inline_block parameters: (identifier) @variable.parameter)
(named_argument name: (identifier) @variable.parameter)

(function_declaration name: (identifier) @function)
(call_expression callee: (identifier) @function)
(call_expression callee: (member_expression name: (identifier) @function.method))
((call_expression callee: (identifier) @keyword block: (block))
  (#any-of? @keyword "guard" "fork" "race"))

(type_declaration name: (identifier) @type)
(type_parameter name: (identifier) @type)
(effect_set_declaration name: (identifier) @type)
(effect_set item: (identifier) @type)
(named_type name: (identifier) @type)
((named_type name: (identifier) @type.builtin)
  (#any-of? @type.builtin "any" "boolean" "number" "object" "regex" "string" "unknown" "void"))
(new_expression callee: (identifier) @constructor)

(tag "@" @attribute name: (identifier) @attribute)
(effect_name) @constant
(hole_name) @label

[(null) (boolean)] @constant.builtin
(number) @number
[(string) (multiline_string)] @string
(regex) @string.special
(escape_sequence) @string.escape
(comment) @comment

[
  "as" "await" "catch" "const" "debugger" "def" "destructive" "effect" "effectSet" "else" "export"
  "failure" "finalize" "for" "fork" "forkShared" "from" "goto" "handle" "handoff" "idempotent" "if"
  "import" "in" "instanceof" "interrupt" "is" "keyof" "let" "match" "new" "node" "optimize"
  "parallel" "race" "raceShared" "raise" "raises" "return" "safe" "schema" "seq" "static"
  "subthread" "success" "sync" "test" "then" "thread" "try" "type" "typeof" "void" "while" "with"
  (break_statement)
  (continue_statement)
] @keyword

[
  "!" "!=" "!==" "!~" "%" "%=" "&" "&&" "&&=" "*" "**" "**=" "*=" "+" "++" "+=" "-" "--" "-=" "->"
  "..." "/" "/=" "<" "<=" "=" "==" "===" "=>" "=~" ">" ">=" "?" "??" "??=" "\\" "|" "|>" "||" "||="
] @operator

["(" ")" "[" "]" "{" "}"] @punctuation.bracket
["," "." ":" ";" "?."] @punctuation.delimiter
(interpolation ["${" "}"] @punctuation.special)
["[|" "|]"] @punctuation.special
(splice ["$(" ")"] @punctuation.special)
