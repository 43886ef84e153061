"""A generated payments stream with incidents, for `demur demo` and the Compose stack."""
