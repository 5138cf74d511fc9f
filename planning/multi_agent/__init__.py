"""Reading MA-PDDL as one model for each agent, in which the agent sees only what is public and what is its own."""
