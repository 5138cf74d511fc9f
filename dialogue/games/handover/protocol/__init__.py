"""The public rules of the handover dialogue. They know no agent and no private model."""
