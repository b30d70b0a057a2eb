"""Lays files out as they are installed, so that tests run the same tree as users do."""

def prefix(name, files, **kwargs):
    """Copies files into the folder NAME, and lists them in NAME.list.

    Args:
      name: the folder, and a target that holds all its files.
      files: from each path below the folder to the one file that goes there.
      **kwargs: for the genrule.
    """
    native.genrule(
        name = name + "_files",
        srcs = depset(files.values()).to_list(),
        outs = ["{}/{}".format(name, path) for path in files] + [name + ".list"],
        cmd = " && ".join(["cp $(location {}) $(location {}/{})".format(source, name, path) for path, source in files.items()] +
                          ["printf '%s\\n' {} > $(location {}.list)".format(" ".join(files.keys()), name)]),
        **kwargs
    )
