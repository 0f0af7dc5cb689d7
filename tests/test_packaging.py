import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parent.parent


def call(*command, cwd):
    done = subprocess.run([str(part) for part in command], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def repository(tmp_path):
    source = tmp_path / "source"
    for folder in ("engine", "kernels", "configs"):
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    call("git", "init", cwd=source)
    call("git", "add", ".", cwd=source)
    identity = "-c", "user.name=test", "-c", "user.email=test@example.org"
    call("git", *identity, "-c", "commit.gpgsign=false", "commit", "-m", "Source", cwd=source)
    return source


def test_wheel_holds_every_source_under_one_name(repository, tmp_path):
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, cwd=repository)
    [wheel] = tmp_path.glob("*.whl")
    shipped = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    homes = {"engine": "engine", "kernels": "engine/_kernels", "configs": "engine/_configs"}
    expected = {
        f"{home}/{path.relative_to(repository / folder).as_posix()}"
        for folder, home in homes.items()
        for path in (repository / folder).rglob("*")
        if path.is_file()
    }
    assert shipped == expected - {"engine/_kernels.py", "engine/_configs.py"}


def test_read_only_git_install_sweeps_beside_other_configs_and_kernels(
    repository, tmp_path, python
):
    site, project = tmp_path / "site", tmp_path / "project"
    options = "--no-deps", "--no-build-isolation", "--no-compile", "--no-index", "--target", site
    python("-m", "pip", "install", *options, f"git+{repository.as_uri()}")
    # Permissions do not bind root; a file in the place of each cache folder binds everyone.
    for folder in {path.parent for path in site.rglob("*.py")}:
        (folder / "__pycache__").touch()
    for name in ("configs", "kernels"):
        (project / name).mkdir(parents=True)
        (project / name / "__init__.py").write_text("raise ImportError('not ours')")
    (project / "configs" / "config.yaml").write_text("seed: not ours")

    toy = "n=30", "replicates=1", "methods=ase", "dims=2", "cliques=full", "sizes=fifth"
    python(
        *("-m", "engine.sweep", "+experiment=clique_rdpg", *toy, "device=cpu", "output_dir=out"),
        cwd=project,
        PYTHONPATH=str(site),
        XDG_CACHE_HOME=str(site / "engine" / "__pycache__"),
        NUMBA_CACHE_DIR="",
    )
    distances = pd.read_parquet(project / "out" / "results.parquet").set_index("clique")["distance"]
    assert distances["none"] == 0 < distances["full"]
    assert (project / "out" / "report.html").exists()
    assert sorted(path.name for path in project.iterdir()) == ["configs", "kernels", "out"]
