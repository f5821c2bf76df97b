"""Getting pairs in: file readers, the benchmark's data sets and the demo's catalogue."""
