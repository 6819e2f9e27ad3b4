"""Stage 3: one pure graph in index notation, simplified as it is built."""
