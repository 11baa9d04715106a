//! The mistakes that the preprocessor (E00xx) and the parser (E01xx) report.

kc_diagnostics::codes! {
    UNTERMINATED = "E0001", "unterminated comment or literal",
        "A `/*` has no `*/` before the end of the file, or a quote has no partner on its line. To continue a \
         string on the next line, close it and open another: adjacent strings are joined.";
    MALFORMED_DIRECTIVE = "E0002", "malformed directive",
        "A line that starts with `#` must be one of C's directives, in its proper form, such as \
         `#define NAME value` or `#include <file>`.";
    UNBALANCED_CONDITIONAL = "E0003", "unbalanced conditional",
        "Each `#if`, `#ifdef` or `#ifndef` needs an `#endif` in the same file. Between them may come any number \
         of `#elif`s and then one `#else`.";
    INVALID_CONDITION = "E0004", "invalid `#if` condition",
        "The condition of `#if` is an integer expression of constants and macros; other names count as 0. It \
         cannot hold floats, `sizeof`, casts or calls, and must not divide by zero.";
    ERROR_DIRECTIVE = "E0005", "`#error` or `#warning`",
        "The source asked for this message. The conditions around it usually show which macro to define \
         with `-D`.";
    HEADER_NOT_FOUND = "E0006", "header not found",
        "`#include \"file\"` looks beside the including file, in each `-I` directory, among the built-in \
         headers and then among the machine's. Correct the name, or add its directory with `-I`.\n\n\
         A missing `<header>`, or any missing header in CUDA, matters only if a name from it is needed.";
    INVALID_MACRO = "E0007", "invalid macro definition",
        "A macro's parameters are distinct names, perhaps ending in `...`. In its body `#` must come before a \
         parameter, and `##` between two tokens.";
    MACRO_ARGUMENTS = "E0008", "wrong arguments for a macro",
        "A function-like macro takes as many arguments as it has parameters, and then a `)`. Only parentheses \
         protect a comma inside an argument; braces, brackets and `<>` do not.";
    INVALID_PASTE = "E0009", "`##` does not give a token",
        "`a ## b` must spell exactly one token. To put two tokens side by side, leave the `##` out.";
    MACRO_REDEFINED = "E0010", "macro redefined",
        "A macro was defined again with another body, which applies from here on. If that is meant, put \
         `#undef NAME` first; to let `-D` override a default, put the default under `#ifndef NAME`.";
    PREPROCESSOR_LIMIT = "E0011", "the preprocessor's limits are exceeded",
        "Includes may nest 200 deep and macro calls 256 deep, and together they may produce 16,777,216 tokens. \
         The usual cause is a header that includes itself, or macros that double at each level.";
    UNEXPECTED_TOKEN = "E0100", "syntax error",
        "The grammar does not allow this token here. The mistake is often just before it: a missing `;`, \
         operator or closing bracket.";
    UNCLOSED_DELIMITER = "E0101", "unclosed delimiter",
        "A `(`, `[` or `{` has no partner. For braces, the indentation usually shows which one was meant.";
    INVALID_NUMBER = "E0102", "invalid number",
        "The digits do not suit the base (a leading `0` means octal), the suffix is unknown, or an integer \
         needs more than 64 bits. A `float` constant needs a point or an exponent: `1.0f`, not `1f`.";
    INVALID_LITERAL = "E0103", "invalid character constant or string",
        "A character constant is empty or too long, an escape is out of range, or a wide literal holds bytes that \
         are not UTF-8. Save the file as UTF-8, or write such bytes as `\\xNN`.";
    INVALID_SPECIFIERS = "E0104", "invalid combination of specifiers",
        "A declaration has one type and at most one storage class. `long float`, `unsigned double` and \
         `static extern` mean nothing.";
    STRAY_CHARACTER = "E0105", "stray character",
        "This character is no part of C outside strings and comments. Text copied from a document often has \
         curly quotes or long dashes.";
    NESTED_TOO_DEEPLY = "E0106", "nested too deeply",
        "Expressions, statements and declarations may nest 1,024 deep. Chains of `else if` and of binary \
         operators do not count as nesting. Move inner parts into variables or functions.";
    MISPLACED_PRAGMA = "E0107", "pragma without its loop",
        "`#pragma omp parallel for` must come directly before a `for` statement.";
    UNSUPPORTED_SYNTAX = "E0108", "unsupported syntax",
        "This is valid in some dialect of C or C++, but kc does not take it. `docs/c.md` lists what it does.";
}
