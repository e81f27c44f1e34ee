"""What every layer uses: checks, the compiled core, threads, time and files."""
