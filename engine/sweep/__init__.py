"""Running a study from a config: `python -m engine.sweep +experiment=NAME`."""
