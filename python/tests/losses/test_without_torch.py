import subprocess
import sys

SCRIPT = """
import sys
sys.modules["torch"] = None  # Makes it impossible to find.
import assay_rl
try:
    import assay_rl.losses
except ImportError as error:
    print(error)
"""


def test_the_client_needs_no_torch_and_the_losses_name_their_extra():
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True
    )
    assert "assay_rl.losses needs torch: install assay-rl with the extra [torch]" in done.stdout
