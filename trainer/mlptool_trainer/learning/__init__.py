"""The parts of the trainer, which `mlptool_trainer.training` puts together."""
