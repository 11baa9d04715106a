//! The error codes of the text form (E050x), the verifier (E052x) and failed checks (E080x).

kc_diagnostics::codes! {
    UNKNOWN_VERSION = "E0500", "unknown version of the IR's text form",
        "A `.kir` file starts with a line such as `kir 1`, which gives the version of its syntax. \
         Add that line, or use a kc that is new enough for the file.";
    SYNTAX = "E0501", "syntax error in IR text",
        "The text does not follow the grammar in `docs/ir.md`. Each instruction takes one line, which may \
         be broken only inside parentheses or brackets.";
    UNDEFINED_NAME = "E0502", "undefined name in IR text",
        "Every `%value`, block, `@symbol` and `#label` needs a definition, which may come after its uses. \
         Values and blocks belong to one function.";
    DUPLICATE_NAME = "E0503", "name defined twice",
        "Functions and globals share one set of names, and within a function each value and block has its \
         own. Rename one of the two; `%i` and `%i.1` are different values for the same variable.";
    TYPE_NEEDED = "E0504", "type needed in IR text",
        "Nothing around this result or literal gives its type. Write a result as `%x: i32 = …`, and a \
         literal as `i32 7`.";
    BAD_LITERAL = "E0505", "literal does not suit its type",
        "An integer must fit its width as a signed or an unsigned number. A `bool` is `true` or `false`, \
         and the only constant `ptr` is `null`. In a float type, a hexadecimal number gives the bits.";

    DANGLING = "E0520", "reference to something that does not exist",
        "An id names no value, instruction, block, slot, global, function, nest, site or source loop, or \
         names a block that was taken out of the layout, or a function that has no body and is no import.";
    UNTERMINATED_BLOCK = "E0521", "block does not end with its one terminator",
        "Each block ends with exactly one of `jump`, `branch`, `switch`, `return` and `unreachable`.";
    BAD_ENTRY = "E0522", "entry block is not as a call leaves it",
        "The first block's parameters are the function's own, and no edge may lead to it. To loop to the \
         start, begin with a `jump` to a second block.";
    REDEFINED = "E0523", "value or block placed twice",
        "Each value has one definition, and each instruction and block one place. Copy what is needed twice.";
    NOT_DOMINATED = "E0524", "use is not dominated by its definition",
        "Every path from the entry to a use must pass the definition first. Where paths meet, pass the \
         value as a block parameter. In a block that the entry does not reach, the definition need only \
         exist and, if it is in the same block, come first.";
    OPERAND_COUNT = "E0525", "wrong number of operands",
        "The opcode, the callee, the nest or the function's results fix how many operands and edges an \
         instruction has. See the table in `docs/ir.md`.";
    TYPE_MISMATCH = "E0526", "wrong type",
        "The IR converts nothing implicitly: each operand and result has the type that the opcode's rule \
         gives. See the table in `docs/ir.md`.";
    EDGE_ARGUMENTS = "E0527", "edge does not match its block's parameters",
        "An edge passes one value for each parameter of the block that it leads to, of that parameter's type.";
    BAD_IMMEDIATE = "E0528", "constant part of an instruction is out of range",
        "An alignment is a power of two, a lane lies within its vector, an axis is 0, 1 or 2, the cases of \
         a `switch` are distinct constants, and a site suits its opcode.";
    BAD_DECLARATION = "E0529", "inconsistent declaration",
        "The parts of a function, global, slot or nest contradict each other, such as an import with a \
         body, more initial bytes than the size, or a nest whose body has another signature.";
    WRONG_CONTEXT = "E0530", "operation cannot be used here",
        "A kernel is started by a launch, never by a call, and cannot itself launch a nest. A \
         call receives at most one result, and `va_start` belongs in a variadic function.";

    OUT_OF_BOUNDS = "E0800", "access out of bounds",
        "The program read or wrote outside the object that the pointer was derived from, and the run was \
         stopped. Check the loop's limits and the index against the size of the array that was passed or \
         allocated. `-C checks=off` removes the test, but not the mistake.";
    DIVISION_BY_ZERO = "E0801", "integer division by zero",
        "The divisor of an integer `/` or `%` was 0, and the run was stopped. Test the divisor first.";
    ASSERTION_FAILED = "E0802", "assertion failed",
        "The condition of an `assert` was false, and the run was stopped. `-D NDEBUG` removes assertions.";
    HALF_OVERFLOW = "E0803", "value too large for f16",
        "Under `-C half`, arrays and arithmetic are f16, whose largest finite value is 65504. A larger one \
         was given or computed. Scale the data, or use `-C half=off`.";
}
