"""The HTTP interface under uvicorn."""

import socket

import uvicorn

from dialogue.server.app import make_app
from dialogue.server.hall import Hall
from planning.files import PathLike


class WebServer(uvicorn.Server):
    """When it is told to stop, it first sends away the readers who wait for a move."""

    def __init__(self, hall: Hall, certificate: PathLike | None, key: PathLike | None) -> None:
        config = uvicorn.Config(
            make_app(hall),
            log_config=None,
            log_level="error",
            access_log=False,
            lifespan="off",
            timeout_graceful_shutdown=5,
            ssl_certfile=certificate,
            ssl_keyfile=key,
        )
        super().__init__(config)
        self._hall = hall

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._hall.close()
        await super().shutdown(sockets)
