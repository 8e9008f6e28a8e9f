"""The two helpers that decide what other tests really run."""

import subprocess

from support import build_cache


def test_a_build_is_reused_only_while_its_files_and_flags_are_the_same(tmp_path, monkeypatch):
    compiled, run = [], build_cache._run
    monkeypatch.setattr(build_cache, "_run", lambda command: compiled.append(command) or run(command))

    def build(name, header, *flags):
        (folder := tmp_path / name).mkdir()
        (folder / "a.h").write_text(header)
        (folder / "a.c").write_text('#include "a.h"\nint a = A;')
        subprocess.run(["gcc", "-c", *flags, "-iquote", folder, folder / "a.c", "-o", folder / "a.o"])
        return (folder / "a.o").read_bytes()

    assert build("first", "#define A 1") == build("again", "#define A 1")
    assert len(compiled) == 1
    assert len({build("other", "#define A 2"), build("three", "", "-DA=3"), build("four", "", "-DA=4")}) == 3


def test_quick_leaves_out_what_needs_another_program_or_posix(pytester):
    pytester.makepyfile(
        test_a="import subprocess\ndef test_here(): pass\ndef test_outside(): subprocess.run(['missing'])",
        test_b="raise ModuleNotFoundError(name='termios')",
    )
    pytester.runpytest_inprocess("-p", "support.quick").assert_outcomes(passed=1, skipped=2)
