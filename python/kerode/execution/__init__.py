"""Running independent work: on threads, processes or a cluster, and as programs."""
