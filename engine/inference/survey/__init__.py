"""Which clustering method, and which embedding, recovers given labels best."""
