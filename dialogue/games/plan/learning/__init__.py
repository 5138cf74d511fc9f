"""The `learned` strategy of the plan dialogue: what an agent makes of partners that it has met before."""
