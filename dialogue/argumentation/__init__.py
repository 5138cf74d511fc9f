"""Propositional formulas, arguments from stratified beliefs, and Dung frameworks."""
