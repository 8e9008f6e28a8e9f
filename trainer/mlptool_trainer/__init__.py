"""Floats: data sets, the network, training and model import."""

__version__ = "0.3.0"  # of all of mlptool; it lives in the lowest package, so that model files can record it
