"""What the suites, the runners and the benchmark share."""
