"""Builds the Go binary into the wheel, which installs it as the `assay` command."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# A static binary needs no C library, so one wheel serves glibc and musl alike.
# macOS 12 is the oldest that Go 1.26 supports.
PLATFORMS = {
    "linux/amd64": "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
    "windows/amd64": "win_amd64",
    "windows/arm64": "win_arm64",
}


class GoBinary(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        go = shutil.which("go")
        if go is None:
            raise SystemExit(
                "Building assay-rl needs Go 1.26 or later, and there is no `go` on PATH. "
                "Install it from https://go.dev/dl, or install a wheel built elsewhere."
            )
        system, machine = subprocess.check_output(
            [go, "env", "GOOS", "GOARCH"], cwd=self.root, text=True
        ).split()
        target = f"{system}/{machine}"
        if target not in PLATFORMS:
            raise SystemExit(f"assay-rl has no wheel for {target}, only {', '.join(PLATFORMS)}.")

        self.scratch = tempfile.TemporaryDirectory(prefix="assay-wheel-")
        binary = Path(self.scratch.name, "assay.exe" if system == "windows" else "assay")
        subprocess.run(
            [go, "build", "-trimpath", "-ldflags=-s -w", "-o", binary, "./cmd/assay"],
            cwd=self.root,
            env={**os.environ, "CGO_ENABLED": "0"},
            check=True,
        )
        build_data["shared_scripts"][str(binary)] = binary.name
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{PLATFORMS[target]}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
