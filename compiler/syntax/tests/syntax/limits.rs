use kc_syntax::{Language, parse_str};

use crate::mistakes;

fn in_function(code: String) -> String {
    format!("int x; void f(void) {{ {code} }}")
}

#[test]
fn long_chains_are_not_nesting() {
    let chains = [
        format!("x = {}1;", "x + ".repeat(20_000)),
        format!("{} ;", "if (x) x = 1; else ".repeat(5_000)),
        format!("switch (x) {{ {} ; }}", "case 1: ".repeat(5_000)),
        format!("x = {}x{};", "(".repeat(1_000), ")".repeat(1_000)),
    ];
    for text in chains.map(in_function) {
        assert_eq!(mistakes(&text, Language::C), [""; 0]);
        assert!(!parse_str(&text, Language::C).0.dump().contains("<error>"));
    }
}

#[test]
fn deep_nesting_is_one_error() {
    let pairs = [
        ("(", ")"),
        ("{", "}"),
        ("-~", ""),
        ("x ? 1 : ", ""),
        ("x = ", ""),
        ("f(", ")"),
        ("(int)", ""),
        ("while (x) ", ""),
    ];
    for (open, close) in pairs {
        let text = in_function(format!("{}x{};", open.repeat(3_000), close.repeat(3_000)));
        assert_eq!(mistakes(&text, Language::C), ["E0106"], "{open}");
    }
    for text in [format!("int {}x;", "*".repeat(3_000)), format!("int x{};", "[1]".repeat(3_000))] {
        assert_eq!(mistakes(&text, Language::C), ["E0106"]);
    }
}

#[test]
fn runaway_macros_are_stopped() {
    let nested = format!("#define f(x) x\n{}1{}", "f(".repeat(300), ")".repeat(300));
    let pasted = format!("#define p(x) x ## x\n#define f(x) p(x)\n{}a{}", "f(".repeat(12), ")".repeat(12));
    assert_eq!(mistakes(&nested, Language::C), ["E0011"]);
    assert_eq!(parse_str(&pasted, Language::C).0.preprocessed().len(), 1 << 12);
    assert_eq!(mistakes(&format!("#if {}1\n#endif", "(".repeat(300)), Language::C), ["E0011"]);
}

/// Programs with tokens dropped, repeated or swapped must give errors and never a panic or a hang.
#[test]
fn damaged_programs_are_survived() {
    let text = "# define M( a , ... ) a ## 1 # a __VA_OPT__ ( , ) \n # if defined M && 1 \n namespace n { template < class T , int N = 2 > \
        struct S : B < T > { T v [ N ] ; S ( ) : v { 1 } { } operator T * ( ) const { return v ; } } ; } \n # endif \n \
        typedef enum E { A = 1 , } E ; using namespace n ; int g ( a ) int a ; { } __global__ void k ( float * __restrict__ p ) { \n \
        # pragma omp parallel for private ( p ) \n for ( int i = 0 ; i < 3 ; ++ i ) { auto l = [ & ] ( int ) -> int { return ( int ) * p ; } ; \
        switch ( i ) { case 0 : asm ( \"\" ) ; default : goto x ; } x : S < S < int >> s = { . a [ 1 ] = M ( 'c' , 2 ) } ; do ; while ( 0 ) ; } }";
    let words: Vec<&str> = text.split(' ').collect();
    let mut random = fastrand::Rng::with_seed(1);
    let rounds = 3_000;
    let rejected = (0..rounds).filter(|round| {
        let mut damaged = words.clone();
        for _ in 0..random.usize(1..5) {
            let (at, other) = (random.usize(..damaged.len()), words[random.usize(..words.len())]);
            match random.u8(..8) {
                0 => damaged.truncate(at + 1),
                1..4 => damaged[at] = "",
                4..6 => damaged.insert(at, other),
                _ => damaged[at] = other,
            }
        }
        !mistakes(&damaged.join(" "), [Language::C, Language::Cuda][round % 2]).is_empty()
    });
    assert!(rejected.count() > rounds / 2);
}
