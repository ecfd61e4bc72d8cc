"""The command line: `brainmri analyze`, `train`, `evaluate`, `sweep` and `features`."""

COMMANDS = ("analyze", "train", "evaluate", "sweep", "features")
