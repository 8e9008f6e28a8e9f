from mlptool_export.cores.footprint import code_bytes, footprint


def check_sizes(result, fixed, core, of_stream=False):
    """Whether a model fits a board without a build rests on these: its RAM, and twice its estimated code."""
    estimate = footprint(fixed, core, of_stream)
    assert result.flash_bytes <= estimate.flash + code_bytes(fixed) and result.ram_bytes <= estimate.ram
