"""What Ferrolake adds to the `delta` package."""

from ferrolake.session import configure, configure_spark_with_delta_pip

__all__ = ["configure", "configure_spark_with_delta_pip"]
