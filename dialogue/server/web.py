"""Running the HTTP interface with uvicorn."""

import socket

import uvicorn

from dialogue.server.app import make_app
from dialogue.server.hosted_dialogues import HostedDialogues
from dialogue.server.versions import VERSION, VERSION_HEADER
from planning.files import PathLike


class WebServer(uvicorn.Server):
    """A uvicorn server that, before it stops, answers the readers that are waiting for a move."""

    def __init__(
        self, dialogues: HostedDialogues, certificate: PathLike | None, key: PathLike | None
    ) -> None:
        config = uvicorn.Config(
            make_app(dialogues),
            log_config=None,
            log_level="error",
            access_log=False,
            headers=[(VERSION_HEADER, VERSION)],
            lifespan="off",
            timeout_graceful_shutdown=5,
            ssl_certfile=certificate,
            ssl_keyfile=key,
        )
        super().__init__(config)
        self._dialogues = dialogues

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._dialogues.close()
        await super().shutdown(sockets)
