"""The same steps in any order.

A constraint solver chooses the order, the temporal network makes the times exact, and the simulator has the last
word. Only the package `solver` imports OR-Tools, and it is imported when a search begins.
"""
