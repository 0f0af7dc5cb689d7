"""Finding cliques, comparing graphs, margins and the audit."""
