"""Which GPU and how many cores each launched job gets."""

import os
import shutil
import subprocess

from omegaconf import DictConfig, read_write

from engine.errors import InputError

_LOCAL_GPUS = "GRAPHSWEEP_LOCAL_GPUS"
_GPU_REQUESTS = "gres", "gpus_per_node", "gpus_per_task"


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

    from engine.device.selection import resolve_device

    threads = max(1, torch.get_num_threads() // n_jobs)
    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = str(threads)
    share = f"each with {threads} of {torch.get_num_threads()} threads"
    if all(resolve_device(device).type == "cpu" for device in sorted(devices)):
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
