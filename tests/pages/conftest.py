import pytest
from click.testing import CliRunner

from mlptool.cli.main import main
from support.browser import Browser


@pytest.fixture(scope="session")
def mlptool_in():
    def run(folder, *arguments, status=0):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def digits_folder(tmp_path_factory, mlptool_in):
    """The bundled digits, trained and exported."""
    folder = tmp_path_factory.mktemp("digits")
    mlptool_in(folder, "train", "--epochs", 150)
    mlptool_in(folder, "export", "--q15")
    return folder


@pytest.fixture(scope="session")
def chromium():
    with Browser() as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    chromium.look(1000)
    chromium.get_log("browser")
    yield chromium
    chromium.get("about:blank")
