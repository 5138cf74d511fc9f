"""The inner loops of ruin and recreate. Numba compiles them to machine code, once for each installation.

A solution is a *sequence* of items, each the number of a step, with all the goals at its end. `walking` gives a
sequence its times and its cost. `ruining` takes items out, `mending` puts others in, and `annealing` repeats those.
"""
