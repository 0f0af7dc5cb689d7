"""Each feature timed beside its peers. A module `bench_<name>.py` has a function `run`."""
