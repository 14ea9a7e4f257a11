// Two empty tokens that depend on what comes next: the end of a statement that has no semicolon,
// and the mark before an `as` that introduces a block rather than a cast.

#include <string.h>

#include "tree_sitter/parser.h"

enum Token { LINE_END, BEFORE_BLOCK_PARAMETERS, RECOVERING };

// The comments inside a statement are looked past once each, so a run of them has to be bounded.
enum { MAX_COMMENTS = 256, MAX_WORD = 12 };

static void advance(TSLexer *lexer) { lexer->advance(lexer, false); }

static bool among(int32_t c, const char *set) { return c > 0 && c < 128 && strchr(set, c); }

static bool is_digit(int32_t c) { return c >= '0' && c <= '9'; }

static bool is_space(int32_t c) { return among(c, " \t\r\n\f\v") || c == 0xa0 || c == 0xfeff; }

static bool is_word(int32_t c) {
  if (c > 127) return !is_space(c);
  return c == '_' || is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool accept(TSLexer *lexer, int32_t c) {
  if (lexer->lookahead != c) return false;
  advance(lexer);
  return true;
}

// Moves past spaces and comments. False if it stopped just after a `/` that starts no comment.
static bool skip_trivia(TSLexer *lexer, bool *saw_newline) {
  for (int comments = 0; comments < MAX_COMMENTS; comments++) {
    for (; is_space(lexer->lookahead); advance(lexer)) *saw_newline |= lexer->lookahead == '\n';
    if (!accept(lexer, '/')) return true;
    if (accept(lexer, '/')) {
      while (!lexer->eof(lexer) && lexer->lookahead != '\n') advance(lexer);
    } else if (accept(lexer, '*')) {
      for (bool closed = false; !closed && !lexer->eof(lexer);) {
        bool star = lexer->lookahead == '*';
        *saw_newline |= lexer->lookahead == '\n';
        advance(lexer);
        closed = star && accept(lexer, '/');
      }
    } else {
      return false;
    }
  }
  return true;
}

static int32_t peek(TSLexer *lexer) {
  bool saw_newline = false;
  return skip_trivia(lexer, &saw_newline) ? lexer->lookahead : '/';
}

// Reads a word, of which `word` keeps enough to tell the keywords apart.
static void read_word(TSLexer *lexer, char word[MAX_WORD]) {
  int length = 0;
  for (; is_word(lexer->lookahead); advance(lexer)) {
    if (length < MAX_WORD - 1) word[length++] = lexer->lookahead < 128 ? (char)lexer->lookahead : '_';
  }
  word[length] = '\0';
}

// After `as`: `name {`, `(parameters) {`, or a brace that does not open an object type.
static bool block_follows(TSLexer *lexer) {
  char word[MAX_WORD];
  if (peek(lexer) == '{') {
    advance(lexer);
    if (peek(lexer) == '@') return false;
    read_word(lexer, word);
    if (peek(lexer) == ':') return false;
    return !accept(lexer, '?') || peek(lexer) != ':';
  }
  if (accept(lexer, '(')) {
    for (int depth = 1; depth > 0 && !lexer->eof(lexer); advance(lexer)) {
      depth += (lexer->lookahead == '(') - (lexer->lookahead == ')');
    }
  } else {
    read_word(lexer, word);
  }
  // On a later line, the brace would start the next arm of a match.
  bool saw_newline = false;
  return skip_trivia(lexer, &saw_newline) && !saw_newline && lexer->lookahead == '{';
}

// After `-`: whether this is the pattern of an arm, as in `-1 => ...`.
static bool negative_pattern_follows(TSLexer *lexer) {
  if (!is_digit(lexer->lookahead) && lexer->lookahead != '.') return false;
  while (is_word(lexer->lookahead) || lexer->lookahead == '.') advance(lexer);
  while (among(lexer->lookahead, " \t")) advance(lexer);
  if (accept(lexer, 'i')) return lexer->lookahead == 'f';
  return (accept(lexer, '=') || accept(lexer, '-')) && lexer->lookahead == '>';
}

// Whether a line that starts with this symbol carries on the line before.
static bool symbol_continues(TSLexer *lexer) {
  if (accept(lexer, '-')) return lexer->lookahead != '-' && !negative_pattern_follows(lexer);
  if (accept(lexer, '+')) return lexer->lookahead != '+';
  if (accept(lexer, '!')) return among(lexer->lookahead, "=~");
  if (accept(lexer, '.')) return !is_digit(lexer->lookahead);
  return among(lexer->lookahead, "*%<>=&?,;");
}

// The same for a word, unless it is the name of a field in an object type.
static bool word_continues(TSLexer *lexer, const char *word) {
  static const char *const words[] = {"as", "catch", "in", "instanceof", "raises", "with"};
  for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
    if (strcmp(word, words[i]) == 0) return !among(peek(lexer), ":?");
  }
  return false;
}

bool tree_sitter_agency_external_scanner_scan(void *payload, TSLexer *lexer, const bool *valid) {
  (void)payload;
  if (valid[RECOVERING]) return false;
  lexer->mark_end(lexer);

  bool saw_newline = false;
  if (!skip_trivia(lexer, &saw_newline)) return false;

  char word[MAX_WORD];
  read_word(lexer, word);
  if (valid[BEFORE_BLOCK_PARAMETERS] && strcmp(word, "as") == 0) {
    lexer->result_symbol = BEFORE_BLOCK_PARAMETERS;
    return block_follows(lexer);
  }

  if (!valid[LINE_END]) return false;
  lexer->result_symbol = LINE_END;
  if (word[0]) return saw_newline && !word_continues(lexer, word);
  if (lexer->eof(lexer) || lexer->lookahead == '}') return true;
  if (accept(lexer, '|')) return lexer->lookahead == ']';
  return saw_newline && !symbol_continues(lexer);
}

void *tree_sitter_agency_external_scanner_create(void) { return NULL; }

void tree_sitter_agency_external_scanner_destroy(void *payload) { (void)payload; }

unsigned tree_sitter_agency_external_scanner_serialize(void *payload, char *buffer) {
  (void)payload, (void)buffer;
  return 0;
}

void tree_sitter_agency_external_scanner_deserialize(void *payload, const char *buffer,
                                                     unsigned length) {
  (void)payload, (void)buffer, (void)length;
}
