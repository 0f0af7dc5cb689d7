"""Reading contact maps."""

import os
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.hic.contacts import Contacts
from engine.hic.coordinates import base_pairs, listing
from engine.io.hic.containers import HDF5_MAGIC, HIC_MAGIC, Container, HicFile, open_hdf5

Source = str | os.PathLike[str]


def read_contacts(
    path: Source,
    region: Any = None,
    resolution: int | str | None = None,
    balance: bool | str | None = None,
    first_bin: int | None = None,
    encoding: str | None = None,
    bins: Source | None = None,
) -> Contacts:
    """One region of a .cool, .mcool, .hic, HiCExplorer .h5, .npy or text file.

    region: "chr19" or "chr19:30Mb-32.5Mb", zero-based and half-open; 19 finds chr19. Needed if
        the file has several chromosomes. For a dense matrix it says where the map lies.
    resolution: the bin size, such as 25000 or "25kb". Needed if the file has several.
    balance: a name of weights, True to require some, or False for raw counts. By default the
        file's weights are used, or raw counts with a warning if it has none.
    first_bin: for three columns of bin numbers, the number of the chromosome's first bin.
    encoding: of a text file that is not UTF-8.
    bins: a BED table of the bins of a text or NumPy map. HiC-Pro's and TADtool's are found unasked.
    """
    regions = None if region is None else [region]
    return _read(path, regions, resolution, balance, first_bin, encoding, bins, one=True)[0]


def read_chromosomes(
    path: Source,
    regions: Any = None,
    resolution: int | str | None = None,
    balance: bool | str | None = None,
    first_bin: int | None = None,
    encoding: str | None = None,
    bins: Source | None = None,
) -> list[Contacts]:
    """`read_contacts` for each of `regions`; by default, every chromosome in the file's order."""
    regions = [regions] if isinstance(regions, str | int) else regions
    return _read(path, regions, resolution, balance, first_bin, encoding, bins, one=False)


def split_uri(source: Source) -> tuple[Path, str]:
    """The file and the group of a name like map.mcool::/resolutions/25000."""
    name = os.path.expanduser(os.fspath(source))
    file, _, group = (name, "", "") if os.path.exists(name) else name.partition("::")
    return Path(file), group


def _read(
    source: Source,
    regions: Any,
    resolution: Any,
    balance: Any,
    first_bin: Any,
    encoding: Any,
    bins: Any,
    one: bool,
) -> list[Contacts]:
    path, group = split_uri(source)
    size = None if resolution is None else base_pairs("resolution", resolution)
    container = _open(path, group, size)
    if container is None:
        from engine.io.hic.text import TextOptions, read_plain

        found = read_plain(path, regions, TextOptions(size, balance, first_bin, encoding, bins))
        if isinstance(found, Contacts):
            return [found]
        container, balance = found, False
    elif first_bin is not None or bins is not None:
        raise InputError(f"first_bin and bins are for text; {path} states its own bins")
    if regions is None and one and len(container.sizes) > 1:
        raise InputError(f"{path} has several chromosomes; choose from {listing(container.sizes)}")
    return [container.read(each, balance) for each in regions or container.sizes]


def _open(path: Path, group: str, resolution: int | None) -> Container | None:
    """By the file's first bytes, whatever its name."""
    if not path.exists() or path.is_dir():
        raise InputError(f"{path} is a folder" if path.is_dir() else f"{path} does not exist")
    magic = b""
    if path.is_file():  # A pipe can be read only once.
        with path.open("rb") as file:
            magic = file.read(4)
    if magic == HDF5_MAGIC:
        return open_hdf5(path, group, resolution)
    if magic == HIC_MAGIC:
        return HicFile(path, resolution)
    if path.suffix.lower() in (".cool", ".mcool", ".hic", ".h5"):
        raise InputError(f"{path} is damaged or is not a {path.suffix} file")
    return None
