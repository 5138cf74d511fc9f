"""The plan dialogue: agents with versions of one model argue until they agree on a plan."""
