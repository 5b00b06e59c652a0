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

    # Clang refuses the result once it or any system header has been upgraded, so this runs again when
    # a package changes. It records no path of the sandbox and no time, so that as a rule it writes
    # the same bytes then, and nothing else is compiled again.
    ctx.actions.run_shell(
        command = 'cat {} | env --chdir=/ "$@" >{}'.format(
            " ".join([header.path for header in ctx.files.hdrs]),
            output.path,
        ),
        arguments = [toolchain.compiler_executable] + flags + [
            "-fpch-instantiate-templates",
            "-Xclang",
            "-fmodules-embed-all-files",
            "-Xclang",
            "-fno-pch-timestamp",
            "-xc++-header",
            "-",
            "-o",
            "-",
        ],
        inputs = ctx.files.hdrs + [ctx.file._packages],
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
        "_packages": attr.label(default = "@dpkg//:status", allow_single_file = True),
    },
    fragments = ["cpp"],
)
