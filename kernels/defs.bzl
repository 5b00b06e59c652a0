"""Compiles OpenCL C with Cruller's compiler."""

def _include_folders(source, headers):
    """Lets a header be named from its workspace or the source's folder, even if one is generated."""
    beside = (source.owner.package + "/" + source.owner.name).rpartition("/")[0]
    return [
        "/".join([part for part in [".", header.root.path, header.owner.workspace_root, folder] if part])
        for header in headers
        for folder in [beside, ""]
    ]

def _cl_program_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".bin")
    arguments = ctx.actions.args()
    arguments.add("--target=" + ctx.attr.target)
    if ctx.attr.strip_ir:
        arguments.add("--strip-ir")
    arguments.add("-o", output)
    arguments.add(ctx.file.src)
    arguments.add("--")
    arguments.add_all(ctx.attr.options)
    folders = _include_folders(ctx.file.src, ctx.files.hdrs)
    arguments.add_all(folders, format_each = "-I%s", uniquify = True)
    ctx.actions.run(
        executable = ctx.executable._compiler,
        arguments = [arguments],
        inputs = [ctx.file.src] + ctx.files.hdrs,
        outputs = [output],
        mnemonic = "OpenClCompile",
        progress_message = "Compiling %s for %s" % (ctx.file.src.short_path, ctx.attr.target),
    )
    return DefaultInfo(files = depset([output]))

cl_program = rule(
    doc = "Makes a program binary, which `cc_embed` can embed.",
    implementation = _cl_program_impl,
    attrs = {
        "hdrs": attr.label_list(allow_files = True, doc = "What `src` includes."),
        "options": attr.string_list(doc = "OpenCL build options."),
        "src": attr.label(allow_single_file = [".cl"], mandatory = True),
        "strip_ir": attr.bool(doc = "Leaves out the portable IR, so that no later compiler fix reaches the binary."),
        "target": attr.string(
            mandatory = True,
            values = ["gen8", "gen8lp", "gen9", "gen9lp", "gen11", "ptx"],
        ),
        # The target configuration, so that the compiler is not built a second time.
        "_compiler": attr.label(default = "//backend:clc", executable = True, cfg = "target"),
    },
)
