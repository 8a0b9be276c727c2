"""Runs as `python -c`. The first line of input holds the other modules and the setup."""

import sys

if __name__ == "__main__":
    # A json.py in the working directory must not stand in for the real one.
    sys.path[:] = filter(None, sys.path)
    import json
    import types

    first = json.loads(sys.stdin.buffer.readline())
    for name, source in first["modules"]:
        module = sys.modules[name] = types.ModuleType(name)
        exec(compile(source, "<assay>", "exec"), vars(module))
    sys.modules["assay_serve"].main(first["setup"])
