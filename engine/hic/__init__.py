"""Hi-C contact maps, domain callers and boundary scores."""
