"""The project's C++ rules: Bazel's own, with precompiled headers."""

# Optimising GoogleTest's macros takes longer than running the tests.
UNOPTIMIZED = ["-O0", "-U_FORTIFY_SOURCE"]

def _here(name):
    return str(Label("//tools/build:" + name))

def _declare(rule, test_cases, deps = [], copts = [], **kwargs):
    prelude = "standard"
    if test_cases:
        prelude = "test"
        copts = UNOPTIMIZED + copts
    elif "//third_party:llvm" in deps or "//third_party:clang" in deps:
        prelude = "llvm"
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
    """A library. `test_cases` says that its sources are GoogleTest cases, not worth optimising."""
    _declare(native.cc_library, test_cases, **kwargs)

def cc_binary(test_cases = False, **kwargs):
    _declare(native.cc_binary, test_cases, **kwargs)

def cc_test(**kwargs):
    _declare(native.cc_test, True, **kwargs)
