"""Embeds files in a C++ library."""

def _embed_source_impl(ctx):
    assembly = [".section .rodata"]
    declarations = []
    for target, function in ctx.attr.files.items():
        symbol = "%s_%s" % (ctx.attr.namespace.replace("::", "_"), function)
        assembly += [
            ".balign 16",
            ".globl %s_begin, %s_end" % (symbol, symbol),
            ".hidden %s_begin, %s_end" % (symbol, symbol),
            "%s_begin:" % symbol,
            '.incbin "%s"' % target.files.to_list()[0].path,
            "%s_end:" % symbol,
            ".byte 0",
        ]
        declarations += [
            'extern "C" const char %s_begin[], %s_end[];' % (symbol, symbol),
            "inline std::string_view %s() { return {%s_begin, %s_end}; }" % (function, symbol, symbol),
        ]
    assembly.append('.section .note.GNU-stack,"",@progbits')
    header = ["#pragma once", "#include <string_view>", "namespace %s {" % ctx.attr.namespace]
    ctx.actions.write(ctx.outputs.assembly, "\n".join(assembly) + "\n")
    ctx.actions.write(ctx.outputs.header, "\n".join(header + declarations + ["}"]) + "\n")

_embed_source = rule(
    implementation = _embed_source_impl,
    attrs = {
        "assembly": attr.output(),
        "files": attr.label_keyed_string_dict(allow_files = True),
        "header": attr.output(),
        "namespace": attr.string(),
    },
)

def cc_embed(name, namespace, files, **kwargs):
    """Makes a library whose header, `<name>.h`, has one function for each file.

    Args:
      name: the library.
      namespace: the C++ namespace of the functions.
      files: maps a file to the name of a function that returns its bytes as a `std::string_view`.
        The bytes are aligned to 16 and followed by a NUL.
      **kwargs: passed to `cc_library`.
    """
    _embed_source(
        name = name + "_source",
        assembly = name + ".s",
        files = files,
        header = name + ".h",
        namespace = namespace,
    )
    native.genrule(
        name = name + "_object",
        srcs = [name + ".s"] + files.keys(),
        outs = [name + ".pic.o"],
        cmd = "$(CC) -c $(location %s.s) -o $@" % name,
        toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"],
    )
    native.cc_library(name = name, srcs = [name + ".pic.o"], hdrs = [name + ".h"], **kwargs)
