"""Which GPU and how many cores each launched job gets."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from omegaconf import DictConfig, read_write

from engine.errors import InputError
from engine.processes import thread_variables

_LOCAL_GPUS = "GRAPHSWEEP_LOCAL_GPUS"
_GPU_REQUESTS = "gres", "gpus_per_node", "gpus_per_task"
# These tell Slurm's commands how to reach the cluster, or how to behave. They describe no job.
_SLURM_SETTINGS = {
    f"SLURM_{name}"
    for name in ("CONF", "CONF_SERVER", "CLUSTERS", "JWT", "DEBUG_FLAGS", "EXIT_ERROR", "UMASK")
}


@contextmanager
def outside_allocation() -> Iterator[None]:
    """Hide the variables of the Slurm job that this process runs in, if any.

    sbatch exports them to new jobs, where srun reads them as requests that cannot be met.
    submitit's `clean_env` would also drop `SLURM_CONF` and the user's `SBATCH_*` options.
    """
    names = [name for name in os.environ if name.startswith(("SLURM_", "SLURMD_", "SUBMITIT_"))]
    inside = "SLURM_JOB_ID" in names
    hidden = {
        name: os.environ.pop(name) for name in names if inside and name not in _SLURM_SETTINGS
    }
    try:
        yield
    finally:
        os.environ.update(hidden)


def request_slurm_gpu(launcher: DictConfig, devices: set[str]) -> str:
    """Ask for one GPU a job, if the device calls for it. Returns the request in words."""
    if not shutil.which("sbatch"):
        raise InputError("launcher=slurm, but sbatch is not on the PATH; try launcher=local")
    if own := [f"{key}={launcher[key]}" for key in _GPU_REQUESTS if launcher.get(key) is not None]:
        return f"each with {', '.join(own)}"
    if devices == {"cpu"}:
        return "on CPUs"
    if devices <= {"auto", "cpu"} and not _has_gpus(launcher.partition):
        return "on CPUs, since the partition has no GPU"
    with read_write(launcher):
        launcher.gres = "gpu:1"
    return "one GPU each"


def _has_gpus(partitions: str | None) -> bool:
    """Whether any of the partitions has a GPU; without names, the default one."""
    command = ["sinfo", "--noheader", "--format=%P %G"]
    listing = subprocess.run(command, capture_output=True, text=True)
    if listing.returncode:
        raise InputError(f"sinfo failed: {listing.stderr.strip()}")
    for line in listing.stdout.splitlines():
        name, _, resources = line.partition(" ")
        chosen = name.rstrip("*") in partitions.split(",") if partitions else name.endswith("*")
        if chosen and "gpu" in resources:
            return True
    return False


def share_this_machine(n_jobs: int, devices: set[str]) -> str:
    """Local jobs all run at once, and inherit these variables. Returns their share in words."""
    import torch

    from engine._kernels import thread_count
    from engine.device.selection import choose_gpu

    whole = thread_count()
    threads = max(1, whole // n_jobs)
    os.environ.update(thread_variables(threads))
    share = f"each with {threads} of {whole} threads"
    if {choose_gpu(device) for device in sorted(devices)} == {None}:
        return share
    count = torch.cuda.device_count()
    gpus = os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(count)))
    if any(":" in device for device in devices):  # The user has chosen, so numbers must hold.
        os.environ[_LOCAL_GPUS] = gpus
        return share
    os.environ[_LOCAL_GPUS] = " ".join(gpus.split(",")[:count])
    return f"{share} and one of {count} GPUs"


def claim_local_gpu(job_number: int) -> None:
    """submitit would show every local job the same GPUs, or none."""
    if turns := os.environ.get(_LOCAL_GPUS, "").split():
        os.environ["CUDA_VISIBLE_DEVICES"] = turns[job_number % len(turns)]
