import cooler
import h5py
import numpy as np
import pandas as pd
import pytest

from engine import InputError, read_contacts
from engine.io.hic.hdf5 import read_slice

AS_COOLER = {"compression": "gzip", "shuffle": True}


@pytest.mark.parametrize("dtype", ["<i8", ">i4", "u2", "u1", "f4", ">f8"])
@pytest.mark.parametrize(
    "storage", [AS_COOLER, {"compression": "gzip"}, AS_COOLER | {"fletcher32": True}, {}]
)
def test_slices_are_h5pys(dtype, storage, tmp_path):
    rng = np.random.default_rng(0)
    with h5py.File(tmp_path / "columns.h5", "w") as file:
        column = file.create_dataset("a", (1000,), dtype, chunks=(64,), fillvalue=7, **storage)
        column[:700] = rng.uniform(0, 1e9, 700) % min(1e9, 2.0 ** (8 * column.dtype.itemsize - 1))
        column[900:] = 3  # The chunks between were never written.
        for start, stop in [(0, 64), (63, 65), (5, 699), (600, 950), (990, 1000), (990, 1200)]:
            found = read_slice(column, slice(start, stop))
            np.testing.assert_array_equal(found, column[start:stop], strict=True)


def test_a_damaged_chunk_is_an_error(tmp_path):
    with h5py.File(tmp_path / "columns.h5", "w") as file:
        column = file.create_dataset("a", (100,), "i4", chunks=(50,), **AS_COOLER)
        column.id.write_direct_chunk((0,), b"not deflated")
        with pytest.raises(OSError, match="read data"):
            read_slice(column, slice(0, 10))


@pytest.mark.parametrize("column", ["bin2_id", "count"])
def test_a_table_of_pixels_that_was_cut_short_is_refused(column, tmp_path):
    bins = cooler.binnify(pd.Series({"chr1": 50_000}), 1000).assign(weight=1.0)
    pixels = pd.DataFrame({"bin1_id": range(49), "bin2_id": range(1, 50), "count": 1})
    cooler.create_cooler(str(path := tmp_path / "map.cool"), bins, pixels)
    with h5py.File(path, "r+") as file:
        file["pixels"][column].resize((30,))
    with pytest.raises(InputError, match=r"damaged.*shorter than its index"):
        read_contacts(path).band(5)
