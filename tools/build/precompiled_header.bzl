"""Precompiles system headers with the flags that the toolchain gives to C++ sources."""

load("@bazel_tools//tools/build_defs/cc:action_names.bzl", "CPP_COMPILE_ACTION_NAME")

def _precompiled_header_impl(ctx):
    toolchain = ctx.attr._cc_toolchain[cc_common.CcToolchainInfo]
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    flags = cc_common.get_memory_inefficient_command_line(
        feature_configuration = features,
        action_name = CPP_COMPILE_ACTION_NAME,
        variables = cc_common.create_compile_variables(
            feature_configuration = features,
            cc_toolchain = toolchain,
            user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts + ctx.attr.copts,
            use_pic = True,
        ),
    )
    output = ctx.actions.declare_file(ctx.label.name + ".pch")

    # The result outlives both the sandbox and upgrades of the system's headers. So the text comes
    # from the standard input, which has no path to record, and every header is embedded.
    ctx.actions.run_shell(
        command = 'cat {} | "$@"'.format(" ".join([header.path for header in ctx.files.hdrs])),
        arguments = [toolchain.compiler_executable] + flags + [
            "-fpch-instantiate-templates",
            "-Xclang",
            "-fmodules-embed-all-files",
            "-xc++-header",
            "-",
            "-o",
            output.path,
        ],
        # Clang reads only what the same build of Clang wrote.
        inputs = ctx.files.hdrs + [ctx.file._clang],
        outputs = [output],
        mnemonic = "PrecompileHeader",
        progress_message = "Precompiling the %s headers" % ctx.label.name,
        use_default_shell_env = True,
    )
    files = depset([output])
    return [
        DefaultInfo(files = files),
        CcInfo(compilation_context = cc_common.create_compilation_context(headers = files)),
    ]

precompiled_header = rule(
    implementation = _precompiled_header_impl,
    attrs = {
        "copts": attr.string_list(),
        "hdrs": attr.label_list(allow_files = [".h"]),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
        "_clang": attr.label(default = "@clang_binary//:clang", allow_single_file = True),
    },
    fragments = ["cpp"],
)
