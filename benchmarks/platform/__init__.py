"""Many streams in one process: failures, memory and decisions over HTTP."""
