"""The referee behind HTTP, and the client with which an agent takes part."""
