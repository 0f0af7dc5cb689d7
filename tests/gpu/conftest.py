import pytest
import torch

from tests.pretend_gpu import pretending


@pytest.fixture
def pretend():
    with pretending() as state:
        yield state


@pytest.fixture
def gpu(request):
    """A real GPU if there is one, and otherwise the pretend one."""
    if not torch.cuda.is_available():
        request.getfixturevalue("pretend")
    return "cuda"
