"""Runs cases on Ferrolake and on delta-spark, and compares what they do. See CONTRIBUTING.md."""
