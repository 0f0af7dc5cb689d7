import pytest
import torch

from tests.pretend_gpu import pretending


@pytest.fixture
def pretend(monkeypatch):
    with pretending() as state:
        yield state
        monkeypatch.undo()  # Undone any later, a test's patch would put a stand-in back.


@pytest.fixture
def gpu(request):
    """A real GPU if there is one, and otherwise the pretend one."""
    if not torch.cuda.is_available():
        request.getfixturevalue("pretend")
    return "cuda"
