"""One table of runs, and what each of its columns is."""
