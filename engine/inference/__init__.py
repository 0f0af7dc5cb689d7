"""One folder for each question that a test answers."""

LEVEL = 0.05  # At which a finding is reported.
