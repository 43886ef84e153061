"""The classifier two-sample test on the stream."""
