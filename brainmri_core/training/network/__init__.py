"""Training of the `network` method. Needs the `train` extra."""
