"""Builds the built-in functions' bitcode with Debian's LLVM tools."""

_TOOLS = "/usr/lib/llvm-19/bin/"

def opencl_bitcode(name, src, hdrs):
    """Compiles the OpenCL C file `src` for spir64, to `<name>.bc`."""
    native.genrule(
        name = name,
        srcs = [src] + hdrs,
        outs = [name + ".bc"],
        cmd = _TOOLS + "clang -cc1 -triple spir64 -cl-std=CL1.2 -finclude-default-header " +
              "-I./%s " % Label("//backend").workspace_root +
              "-O2 -relaxed-aliasing -Wall -Werror -emit-llvm-bc -o $@ $(location %s)" % src,
    )

def _mangle(function):
    return "_Z%d%s" % (len(function), function)

def _overloads(functions):
    return [
        (function, parameters)
        for parameters, names in functions.items()
        for function in names.replace("\n", " ").split(" ")
        if function
    ]

def libclc_extract(name, functions, prefixed_functions):
    """Takes functions from libclc, to `<name>.bc`.

    Debian builds libclc for NVPTX but not for SPIR. The functions that we take differ only in the
    number of the constant address space.

    Args:
      name: the target.
      functions: maps a pattern of mangled parameters to names, separated by spaces.
      prefixed_functions: the same, for functions whose names are to start with `libclc_`.
    """
    prefixed = _overloads(prefixed_functions)
    symbols = [_mangle(f) + parameters for f, parameters in _overloads(functions) + prefixed]
    edits = [
        "s/@%s(%s\\()/@%s\\1/" % (_mangle(f), parameters, _mangle("libclc_" + f))
        for f, parameters in prefixed
    ] + [
        "/^target /d",
        "s/ \"target-features\"=\"[^\"]*\"//",
        "s/addrspace\\(4\\)/addrspace(2)/g",
        # Its tables must not collide with a program's names.
        "s/^(@[^ ]* =) linkonce_odr/\\1 internal/",
        # It was written for hardware whose square root is not correctly rounded.
        "s/call .*@llvm.sqrt.f32.*/&, !fpmath !{float 3.0}/",
    ]
    native.genrule(
        name = name,
        srcs = ["@libclc//:nvptx64--nvidiacl.bc"],
        outs = [name + ".bc"],
        cmd = " | ".join([
            _TOOLS + "llvm-extract -S --rglob='_TBL|_EP$$' %s $< -o -" %
            " ".join(["--rfunc='^%s$$'" % symbol for symbol in symbols]),
            "sed -E " + " ".join(["-e '%s'" % edit for edit in edits]),
            _TOOLS + "llvm-as -o $@",
        ]),
    )

def link_bitcode(name, srcs):
    """Links `srcs` to `<name>.bc`. The first gives the target."""
    native.genrule(
        name = name,
        srcs = srcs,
        outs = [name + ".bc"],
        cmd = _TOOLS + "llvm-link --suppress-warnings $(SRCS) -o $@",
    )
