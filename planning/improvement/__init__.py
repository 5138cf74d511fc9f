"""Making a valid plan better: fewer steps, other objects, another order, or a stretch planned again."""
