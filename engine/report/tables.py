"""The writer of a report's tables."""

from engine.io.table_writers import encode_table as encode_table
