"""Plain, dense NumPy versions of the core's bindings. Nothing here imports kerode."""
