"""Cycles and bytes are exact counts, so a regression fails. So does a gain that is not recorded, behind which a later
regression could hide. `MLPTOOL_RECORD=1 pytest -n0` records new figures."""

import json
import os

OTHER_GCC = 1.02  # the records are from Debian 12's compilers


def check_against_record(path, name, result):
    figures = {"cycles": round(result.cycles.mean()), "flash": result.flash_bytes, "ram": result.ram_bytes}
    record = json.loads(path.read_text())
    if os.environ.get("MLPTOOL_RECORD"):
        record[name] = figures
        path.write_text("{\n" + ",\n".join(f' "{key}": {json.dumps(value)}' for key, value in record.items()) + "\n}\n")
    for what, recorded in record[name].items():
        assert figures[what] <= recorded * OTHER_GCC, what
    assert figures["cycles"] >= record[name]["cycles"] / OTHER_GCC, "it has become faster: record the new figures"
