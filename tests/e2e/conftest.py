import pytest

pytest.register_assert_rewrite("support")

from support import stock_perf  # noqa: E402


@pytest.fixture(autouse=True)
def private_folders(tmp_path, tmp_path_factory, monkeypatch):
    """Each test works in an empty folder, with a home of its own for perf's build-id cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("DEBUGINFOD_URLS", "")


@pytest.fixture(params=["6.1", "6.12"])
def perf(request):
    """Each version of stock perf that perfcy is checked against."""
    return stock_perf(request.param)
