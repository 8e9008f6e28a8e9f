import pytest

from mlptool_trainer.importing import files


@pytest.fixture(autouse=True)
def keras_in_this_process(monkeypatch):
    """These tests read hundreds of Keras files. test_isolation.py covers the child process that each would start."""
    monkeypatch.setattr(files, "parse_isolated", lambda parse, content: parse(content))
