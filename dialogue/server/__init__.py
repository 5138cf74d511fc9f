"""The referee as an HTTP server, and the client with which an agent takes part."""
