//! The mistakes that semantic checking finds.

kc_diagnostics::codes! {
    UNKNOWN_NAME = "E0200", "unknown name",
        "A variable, function, type or namespace is used, but nothing in scope has that name.\n\n\
         Check the spelling, declare the name before its first use, or pass `-I` so that the header which \
         declares it is found. A function is never declared implicitly.";
    UNKNOWN_MEMBER = "E0201", "unknown member",
        "The struct, class, enumeration or namespace has no member of that name.\n\n\
         Check the spelling against its definition.";
    UNKNOWN_LABEL = "E0202", "unknown label",
        "A `goto` names a label that its function does not define.\n\n\
         Add `name:` before a statement of the same function.";
    UNKNOWN_ENTRY = "E0203", "no such entry",
        "`--entry` must name exactly one function that the file defines.\n\n\
         Qualify a name that is in a namespace, and give a template its arguments: \
         `--entry 'maths::scale<float,4>'`.";
    REDEFINITION = "E0204", "defined twice",
        "One scope defines a name, a label or a member twice.\n\n\
         Rename or remove one of the two. A header that is included twice needs `#pragma once`.";
    CONFLICTING_TYPES = "E0205", "declarations disagree",
        "Two declarations of one name give it different types.\n\n\
         Make the earlier declaration match the definition.";
    WRONG_KIND_OF_NAME = "E0206", "wrong kind of name",
        "A name stands for one kind of thing where another is needed: a type used as a value, a variable used \
         as a type, or a member used without an object.\n\n\
         An inner declaration may be hiding the one that was meant.";
    CIRCULAR = "E0207", "defined in terms of itself",
        "Working out a type or a value needs that same type or value.\n\n\
         Break the cycle: point to a struct instead of containing it, or state a result type instead of `auto`.";

    MISMATCHED_TYPES = "E0210", "mismatched types",
        "A value does not convert to the type that is needed. Numbers convert to each other, but pointers \
         convert only to and from `void *`, and structs only to their own type.\n\n\
         Look for a missing `&`, `*` or `[i]`. Use a cast if the conversion is meant.";
    INVALID_OPERANDS = "E0211", "invalid operands",
        "The operator does not apply to these types. `%`, `~`, the shifts and the bitwise operators need \
         integers; `*` and `[]` need a pointer or an array; a condition needs a number or a pointer.\n\n\
         For the remainder of floats, call `fmodf` or `fmod`.";
    INVALID_CAST = "E0212", "invalid cast",
        "No cast leads from the one type to the other. Structs and arrays cannot be cast, and neither can \
         floats to or from pointers.\n\n\
         To read the same bytes as another type, use `memcpy` or a union.";
    NOT_ASSIGNABLE = "E0213", "not an object",
        "Assignment, `++`, `--` and `&` need an object, such as a variable, `*p` or `a[i]`. The result of \
         arithmetic or of a call is only a value. A whole array cannot be assigned, and a bit-field has no \
         address.\n\n\
         Store the value in a variable first, and copy arrays with `memcpy`.";
    READ_ONLY = "E0214", "write to a read-only object",
        "The object is `const`, or is reached through a pointer to `const`.\n\n\
         Write to another object, or remove `const` from the declaration.";
    DISCARDS_QUALIFIER = "E0215", "conversion drops a qualifier",
        "A pointer to `const` or `volatile` becomes a pointer without it, through which the object could be \
         misused.\n\n\
         Add the qualifier to the destination, or cast.";
    INCOMPLETE_TYPE = "E0216", "incomplete type",
        "The size or the members of a type are needed, but it is `void`, an array without a length, or a struct \
         that is declared and never defined.\n\n\
         Define the struct, give the array a length, or use a pointer.";
    INVALID_TYPE = "E0217", "invalid type",
        "The declaration describes something that cannot exist, such as an array of negative length, a function \
         that returns an array, a bit-field wider than its type, or an alignment that is not a power of two.";
    NO_ASSOCIATION = "E0218", "no `_Generic` association matches",
        "None of the listed types is that of the controlling expression, once that has lost its qualifiers and \
         an array has become a pointer.\n\n\
         Add the type, or a `default`.";

    NOT_CALLABLE = "E0220", "not a function",
        "Only a function, a pointer to one, or an object with `operator()` can be called. A kernel \
         is launched, not called.\n\n\
         A variable may be hiding the function, or an operator may be missing before `(`.";
    ARGUMENT_COUNT = "E0221", "wrong number of arguments",
        "A call passes more or fewer arguments than the function has parameters.";
    NO_MATCHING_FUNCTION = "E0222", "no overload matches",
        "Several functions, or a template, have this name, and none takes these arguments.\n\n\
         Compare the argument types with the candidates that are listed. A template parameter that appears \
         twice must be deduced as the same type both times.";
    AMBIGUOUS_CALL = "E0223", "ambiguous call",
        "Two overloads fit the arguments, and neither fits all of them better.\n\n\
         Cast an argument to the type that the intended one takes.";
    DELETED_FUNCTION = "E0224", "call of a deleted function",
        "The best overload is marked `= delete`: its author forbids this use.";

    NOT_CONSTANT = "E0230", "not a constant",
        "This value is needed before the program runs: it is a `case`, an enumerator, a bit-field's width, a \
         template argument, or the length or initial value of a static object.\n\n\
         Build it from literals, enumerators, `sizeof`, `const` variables and `constexpr` functions.";
    STATIC_ASSERTION = "E0231", "static assertion failed",
        "The condition of a `_Static_assert` or `static_assert` is false. Types have their x86-64 Linux sizes: \
         `long` and pointers take 8 bytes.";
    INVALID_INITIALIZER = "E0232", "invalid initialiser",
        "The initialiser does not fit its object: it has too many elements, designates one that does not exist, \
         lacks braces, or is missing where a reference or `auto` needs one. Variable-length arrays and \
         `__shared__` variables take none.";

    MISPLACED_STATEMENT = "E0240", "statement outside its construct",
        "`continue` belongs in a loop, `break` in a loop or a `switch`, and `case` and `default` in a `switch`.\n\n\
         Look for a brace that closes too early.";
    DUPLICATE_CASE = "E0241", "duplicate case",
        "Two labels of one `switch` have the same value, once converted to the type of its operand, or both are \
         `default`.";
    RETURN_MISMATCH = "E0242", "`return` does not fit the function",
        "A `void` function returns a value, or another function returns none.\n\n\
         Change the `return` or the function's result type.";
    JUMP_INTO_SCOPE = "E0243", "jump past a declaration that must run",
        "A `goto` or a `case` enters the scope of a variable-length array, or of an object with a destructor, \
         without passing its declaration.\n\n\
         Put the declaration and its uses in a block of their own.";

    TEMPLATE_ARGUMENTS = "E0250", "wrong template arguments",
        "A template is given too many or too few arguments, a value where it takes a type or the reverse, or \
         arguments that two of its specialisations match equally well.";
    NOT_CAPTURED = "E0251", "variable is not captured",
        "A lambda uses a variable of the function around it without capturing it.\n\n\
         Name the variable in the brackets, or write `[&]` or `[=]`.";

    UNSUPPORTED = "E0260", "unsupported language feature",
        "kc does not compile this construct: arithmetic on `long double`, complex or 128-bit numbers, `_Atomic`, \
         `va_arg`, computed `goto`, virtual functions, exceptions, `new` and `delete`, or an attribute that \
         changes meaning.\n\n\
         It is an error only in code that an entry reaches, so `--entry` can leave it out.";
    UNSUPPORTED_CUDA = "E0261", "unsupported CUDA feature",
        "kc does not compile textures and surfaces, tensor cores, inline PTX, kernels that launch kernels, \
         barriers across a whole grid, cycle counters, or the device functions of NVIDIA's libraries.\n\n\
         It is an error only in code that an entry reaches, so `--entry` can choose the file's other kernels.";
    LIMIT = "E0262", "past a limit of the compiler",
        "Templates and `constexpr` calls nest at most 256 deep, a file has at most 50,000 template instances, \
         8 million operations and operands and 5 million statements of constant evaluation, a type takes less \
         than 2^47 bytes, an initial value at most 256 MiB, and a `...` range at most 2^20 values.\n\n\
         The usual cause is a recursion or a loop that never ends.";
}
