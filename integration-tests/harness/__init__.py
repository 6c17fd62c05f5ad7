"""What the launcher tests, the differential runner and the benchmark share."""
