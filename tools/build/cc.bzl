"""The project's C++ rules: Bazel's own, with precompiled headers and the sanitizers' flags."""

# Optimising GoogleTest's macros takes longer than running the tests.
UNOPTIMIZED = ["-O0", "-U_FORTIFY_SOURCE"]

ADDRESS_SANITIZER = [
    "-fsanitize=address,undefined",
    # The second reads the bytes before a function, and translated code may start a mapping.
    "-fno-sanitize=vptr,function",
    "-fno-sanitize-recover=all",
    # LLVM's headers poison their allocators' memory, and Debian's libraries would not undo that.
    "-D__asan_poison_memory_region=__asan_unpoison_memory_region",
]

def _here(name):
    return str(Label("//tools/build:" + name))

def _sanitizer_flags(has_hot_loops, fuzzed):
    common = UNOPTIMIZED + ["-gline-tables-only"] + (["-O1"] if has_hot_loops or fuzzed else [])
    coverage = ["-fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp"] if fuzzed else []
    return select({
        _here("asan"): ADDRESS_SANITIZER + common + coverage,
        _here("tsan"): ["-fsanitize=thread"] + common,
        "//conditions:default": [],
    })

def _declare(rule, test_cases, has_hot_loops = False, fuzzed = False, deps = [], copts = [], **kwargs):
    uses_llvm = "//third_party:llvm" in deps or "//third_party:clang" in deps
    prelude = "test" if test_cases else "llvm" if uses_llvm else "standard"
    if test_cases:
        copts = UNOPTIMIZED + copts

    # Instrumenting the passes on LLVM's IR takes long, and their data is LLVM's own.
    if fuzzed or not uses_llvm:
        copts = copts + _sanitizer_flags(has_hot_loops, fuzzed)
    rule(
        copts = copts + select({
            _here("precompile"): ["-include-pch", "$(execpath %s)" % _here(prelude)],
            "//conditions:default": [],
        }),
        deps = deps + select({
            _here("precompile"): [_here(prelude)],
            "//conditions:default": [],
        }),
        **kwargs
    )

def cc_library(test_cases = False, **kwargs):
    """A library.

    Args:
      test_cases: its sources are GoogleTest cases, not worth optimising.
      **kwargs: those of Bazel's rule, and two for the sanitizers. With `has_hot_loops` it is
        optimised even there. With `fuzzed` the fuzzers follow its branches.
    """
    _declare(native.cc_library, test_cases, **kwargs)

def cc_binary(test_cases = False, **kwargs):
    _declare(native.cc_binary, test_cases, **kwargs)

def cc_test(**kwargs):
    _declare(native.cc_test, True, **kwargs)
