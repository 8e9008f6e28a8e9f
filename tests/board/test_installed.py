"""The product as users install it, outside the checkout. Only its dependencies come from this environment."""

import json
import os
import shutil
import subprocess
import sys

import pytest

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
ALONE = ["--no-deps", "--no-build-isolation", "--no-index"]
PACKAGES = ("trainer/mlptool_trainer", "export/mlptool_export", "firmware/mlptool_firmware", "tools/mlptool")


@pytest.fixture
def repository(request, tmp_path):
    """The working tree, committed afresh, so that .gitignore has its say."""
    folder = tmp_path / "repository"
    shutil.copytree(
        request.config.rootpath, folder, ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache", "__pycache__")
    )
    git = [
        "git",
        "-C",
        folder,
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "commit.gpgsign=false",
    ]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "test"]):
        subprocess.run([*git, *words], check=True)
    return folder


def test_installed_from_a_git_url_it_has_every_file_and_runs_the_demo(repository, tmp_path):
    """pip builds a wheel on the way, so this covers the wheel too."""
    site = tmp_path / "site"
    subprocess.run([*PIP, "install", *ALONE, "--target", site, f"git+{repository.as_uri()}"], check=True)
    for package in (repository / name for name in PACKAGES):
        files = [path.relative_to(package.parent) for path in package.rglob("*") if path.is_file()]
        assert files and [path for path in files if not (site / path).is_file()] == []

    def run(*words):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output(words, cwd=tmp_path, env=environment, text=True)

    assert run(sys.executable, "-c", "import mlptool_firmware as it; print(it.ROOT)").startswith(str(site))
    result = json.loads(run(site / "bin" / "mlptool", "demo", "--json"))
    assert result["mismatches"] == 0
    assert result["accuracy"] >= 0.97
