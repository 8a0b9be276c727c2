"""Says which extra to install, where an import would only say what is absent."""

import importlib.util


def require_torch(module: str, *others: str) -> None:
    """Raises ImportError unless PyTorch and the `others` of the `torch` extra are installed."""
    for name in ("torch", *others):
        if importlib.util.find_spec(name) is None:
            raise ImportError(f"{module} needs {name}: install assay-rl with the extra [torch]")
