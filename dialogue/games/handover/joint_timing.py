"""This module has moved, and goes when its last importer has followed."""

from dialogue.games.handover.agreement import AgreedHandovers

__all__ = ["AgreedHandovers"]
