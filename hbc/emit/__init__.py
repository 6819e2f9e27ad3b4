"""Stage 5: Python text, over NumPy or over Numba's native loops."""
