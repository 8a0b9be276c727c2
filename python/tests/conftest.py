"""Every test talks to a real assay binary: $ASSAY_BINARY, or else a fresh build."""

import os
import subprocess
from collections.abc import Generator
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
_REFERENCE = (folder := os.environ.get("ASSAY_REFERENCE_DIR")) and Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def binary(tmp_path_factory: pytest.TempPathFactory) -> str:
    if not os.environ.get("ASSAY_BINARY"):
        built = tmp_path_factory.mktemp("bin") / "assay"
        subprocess.run(["go", "build", "-o", built, "./cmd/assay"], cwd=ROOT, check=True)
        os.environ["ASSAY_BINARY"] = str(built)
    os.environ["ASSAY_BINARY"] = str(Path(os.environ["ASSAY_BINARY"]).absolute())
    return os.environ["ASSAY_BINARY"]


def pytest_configure() -> None:
    # The processes that tests start import the package from the checkout too.
    paths = [str(ROOT / "python"), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    os.environ.pop("ASSAY_TOKEN", None)


@pytest.fixture(autouse=True)
def _own_directory(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Keeps each test's default store out of the checkout."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def reference():
    """Gives the path of a file of reference data, which is not kept in the repository."""
    if not _REFERENCE:
        pytest.skip("ASSAY_REFERENCE_DIR does not name the folder of reference data")
    return Path(_REFERENCE).joinpath


def _fail_skip_in_ci(report: pytest.TestReport | pytest.CollectReport) -> None:
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"A skipped test is a failure here: {report.longrepr}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport() -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    _fail_skip_in_ci(report)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report() -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    _fail_skip_in_ci(report)
    return report
