"""Runs the row's own Python checks on each response, and counts those that it passes."""

import inspect
import json
import sys
from typing import Any


def check(source: str, prompt: str, response: str) -> str:
    """Calls the source's check_following, or else the last function that it defines."""
    scope: dict[str, Any] = {"__name__": "check"}
    try:
        exec(source, scope)
        own = [f for f in scope.values() if inspect.isfunction(f) and f.__module__ == "check"]
        function = scope.get("check_following") or own[-1]
        takes_prompt = len(inspect.signature(function).parameters) > 1
        passed = function(prompt, response) if takes_prompt else function(response)
    except Exception as error:
        return f"undecided ({type(error).__name__})"
    if isinstance(passed, tuple) and passed:  # a verdict and its reason
        passed = passed[0]
    return "met" if passed else "not met"


case = json.load(sys.stdin)
functions = case["shown"]["functions"]
sources = [functions] if isinstance(functions, str) else functions
for label, text in case["responses"].items():
    results = [check(source, case["prompt"], text) for source in sources]
    print(f"Response {label}: {results.count('met')} of {len(results)} met:", json.dumps(results))
