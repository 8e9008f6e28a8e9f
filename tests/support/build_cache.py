"""Many tests build the same firmware, and a worst-case bound rebuilds the image that was just measured.

A compiler command is run once for each distinct input, which is its words and the files in every folder that they name.
Only mlptool's own builds are cached. They are the ones that pass -iquote, and they keep to flat folders."""

import hashlib
import subprocess
from pathlib import Path

INPUT_SUFFIXES = (".c", ".h", ".S", ".o", ".ld", ".bin")
_run, _builds = subprocess.run, {}


def run(command, *arguments, **options):
    """Stands in for subprocess.run."""
    words = [] if isinstance(command, str | Path) else list(map(str, command))
    if not {"-iquote", "-o"} <= set(words) or "cwd" in options:
        return _run(command, *arguments, **options)
    output = Path(words[words.index("-o") + 1])
    key = _key(words, output), repr(options)
    if key in _builds:
        done, content = _builds[key]
        output.write_bytes(content)
        return done
    done = _run(command, *arguments, **options)
    if done.returncode == 0:
        _builds[key] = done, output.read_bytes()
    return done


def _key(words, output):
    paths = [Path(word.removeprefix("-I")) for word in words[1:]]
    folders = [path if path.is_dir() else path.parent for path in paths if path.exists()]
    text, digest = "\0".join(words), hashlib.sha256()
    for number, folder in enumerate(dict.fromkeys(folders)):
        if folder.is_absolute():  # the names of temporary folders do not matter
            text = text.replace(str(folder), f"<{number}>")
        for file in sorted(folder.iterdir()):
            if file.suffix in INPUT_SUFFIXES and file != output:
                digest.update(f"<{number}>{file.name}".encode() + hashlib.sha256(file.read_bytes()).digest())
    return text, digest.digest()
