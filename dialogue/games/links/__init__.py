"""The link exchange: web sites that negotiate over their links, by proposals or by interests."""
