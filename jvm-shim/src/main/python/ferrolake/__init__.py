"""What Ferrolake adds to the `delta` package. It lies in the jar: name that in `--py-files` too."""
