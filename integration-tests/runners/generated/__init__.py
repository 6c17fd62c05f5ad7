"""Programs made from a seed, and the judges that run them. docs/testing.md explains both."""
