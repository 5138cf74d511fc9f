"""The `learned` strategy of the plan dialogue: how an agent uses what it knows of partners that it has met before."""
