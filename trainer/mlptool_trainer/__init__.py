"""Floats: data sets, the network, training and model import."""
