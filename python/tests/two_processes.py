"""Runs a script as both ranks of a CPU job."""

import os
import runpy
import socket
import subprocess
import sys
from pathlib import Path


def run_two_processes(script, folder, *arguments):
    """Waits for both, and fails unless both succeed."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    shared = os.environ | {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "WORLD_SIZE": "2",
        "LOCAL_WORLD_SIZE": "2",
        "PYTHONPATH": os.pathsep.join([str(Path(script).parent), os.environ["PYTHONPATH"]]),
    }
    processes = [
        subprocess.Popen(
            [sys.executable, __file__, script, *arguments],
            cwd=folder,
            env=shared | {"RANK": rank, "LOCAL_RANK": rank},
        )
        for rank in "01"
    ]
    try:
        statuses = [process.wait(timeout=600) for process in processes]
        assert statuses == [0, 0], f"the ranks exited with {statuses}"
    finally:
        for process in processes:
            process.kill()


def _run_rank():
    """Runs the script, and leaves without finalising the interpreter.

    A Gloo thread may still be freeing the last collective's tensors, even after
    destroy_process_group. If Python finalises while it waits for the GIL, the process aborts.
    """
    import torch.distributed

    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
    torch.distributed.barrier()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


if __name__ == "__main__":
    _run_rank()
