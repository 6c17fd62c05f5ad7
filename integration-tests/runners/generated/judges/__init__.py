"""Each way in which a run can be found wrong."""
