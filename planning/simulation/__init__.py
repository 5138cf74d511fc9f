"""Running a plan: its happenings, states and faults, and what it rests on."""
