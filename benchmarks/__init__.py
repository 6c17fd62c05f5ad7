"""Times Ferrolake against delta-spark on TPC-H lineitem. See CONTRIBUTING.md."""
