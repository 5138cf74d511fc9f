"""The HTTP interface. As in a tuple centre, agents add moves and read them by pattern. No move is ever removed."""

import json
import logging
import socket
from typing import Annotated, Any, NamedTuple

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from dialogue.questions.catalogue import QUESTIONS
from dialogue.referee.move import Move
from dialogue.referee.protocol import PROTOCOLS, Refusal
from dialogue.referee.record import FORMAT
from dialogue.server import views
from dialogue.server.hosted_dialogues import HostedDialogue, HostedDialogues, check_opening
from dialogue.server.store import StorageError
from dialogue.server.tokens import Credential, new_token
from dialogue.server.versions import MISREAD, UNNAMED, VERSION, VERSION_HEADER, mismatch
from dialogue.support.wire import adapter, from_json, to_json
from planning.errors import PlanmootError, UsageError
from planning.files import PathLike

_log = logging.getLogger(__name__)

MAX_WAIT = 60
_STATUS_BY_RULE = {"token": 401, "access": 403, "identity": 403, "size": 413, "rate": 429}
_HEADERS_BY_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}
_DESCRIPTION = """A referee for dialogue games. Ask `/v1/seat` whose your token is, read the moves as they come, and
post yours when you have the floor. A locution's content has the schema that `/v1/catalogue` names for it."""

router = APIRouter(prefix="/v1", responses={"4XX": {"model": views.Refused}, 507: {"model": views.Refused}})


def _dialogues(request: Request) -> HostedDialogues:
    dialogues: HostedDialogues = request.app.state.dialogues
    return dialogues


def _authenticate(request: Request) -> Credential:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return _dialogues(request).authenticate(token if scheme.lower() == "bearer" else "")


class _Caller(NamedTuple):
    """The agent that sent a request, and the dialogue that its token is for."""

    agent: str
    dialogue: HostedDialogue


async def _caller(request: Request, name: str) -> _Caller:
    """Check that the token is for the named dialogue. The refusal does not reveal whether that dialogue exists."""
    credential = _authenticate(request)
    if credential.dialogue != name:
        raise Refusal("access", "this token is for another dialogue.")
    return _Caller(credential.agent, await _dialogues(request).load(name))


Caller = Annotated[_Caller, Depends(_caller)]


async def _read_body(request: Request) -> bytearray:
    limit, body = _dialogues(request).limits.move_size, bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise Refusal("size", f"a request may have up to {limit} bytes.")
    return body


def _parse_json(text: str | bytearray) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"This is not JSON: {getattr(error, 'msg', type(error).__name__)}.") from None


def _body_description(kind: type) -> dict[str, Any]:
    """The OpenAPI description of a request's body.

    The routes read their bodies themselves: only after the token has been checked, and never past the size limit.
    """
    schema = {"$ref": f"#/components/schemas/{views.schema_name(kind)}"}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def _json_response(text: str, status: int = 200) -> Response:
    return Response(text, status, media_type="application/json")


@router.post(
    "/dialogues/{name}/moves",
    status_code=201,
    response_model=views.Receipt,
    responses={200: {"model": views.Receipt, "description": "This very move is in the record already."}},
    openapi_extra=_body_description(Move),
)
async def make_move(name: str, request: Request) -> Response:
    """Make a move. The server saves the move to disk before it answers. If no answer comes, send the move again."""
    agent, dialogue = await _caller(request, name)
    body = await _read_body(request)
    try:
        number, is_new = await dialogue.submit(agent, _parse_json(body), len(body))
    except PlanmootError:
        raise
    except Exception as error:  # No rule covers this move. The state has not changed.
        _log.warning("In %s, a move of %s's could not be checked: %r", name, agent, error)
        raise Refusal("content", "the referee can make no sense of this move.") from None
    return _json_response(f'{{"id":{number}}}', 201 if is_new else 200)


@router.get("/dialogues/{name}/moves", response_model=views.Matches)
async def read_moves(
    caller: Caller,
    after: Annotated[int, Query(ge=0, description="Only moves later than this one.")] = 0,
    wait: Annotated[float, Query(ge=0, le=MAX_WAIT, description="Seconds to wait for a match.")] = 0,
    speaker: str | None = None,
    locution: str | None = None,
    question: str | None = None,
    reply_to: int | None = None,
    content: Annotated[str | None, Query(description="JSON that the move's content must include.")] = None,
) -> Response:
    """The moves that match a pattern. If there are none yet, the server waits up to `wait` seconds for the first."""
    fields = {"speaker": speaker, "locution": locution, "question": question, "reply_to": reply_to}
    fields["content"] = _parse_json(content) if content else None
    pattern = {name: value for name, value in fields.items() if value is not None}
    moves, last = await caller.dialogue.read(pattern, after, wait)
    floor = json.dumps(caller.dialogue.state.floor)
    return _json_response(f'{{"moves":[{",".join(moves)}],"last":{last},"floor":{floor}}}')


@router.get("/dialogues/{name}/participants")
async def participants(caller: Caller) -> views.Participants:
    """Who may take part, who is in the dialogue now, and who may speak."""
    state = caller.dialogue.state
    agents = state.context.agents
    return views.Participants(agents, tuple(getattr(state, "present", agents)), state.floor)


@router.get("/dialogues/{name}/commitments")
async def commitments(caller: Caller) -> dict[str, Any]:
    """Each agent's commitment store."""
    return views.commitments(caller.dialogue.state)


@router.get("/dialogues/{name}/legal-moves")
async def legal_moves(caller: Caller) -> views.LegalMoves:
    """The locutions that the caller may use now, each with its preconditions."""
    agent, protocol, state = caller.agent, caller.dialogue.protocol, caller.dialogue.state
    words = protocol.allowed(state, agent) if state.floor else ()
    due = protocol.due(state, agent) if agent in state.floor else None
    return views.LegalMoves(
        state.moves + 1, state.floor, [views.locution_rules(protocol, w) for w in words], due
    )


@router.get("/dialogues/{name}/record", response_model=dict[str, Any])
async def record(caller: Caller) -> Response:
    """The record so far, as `planmoot report` and `planmoot export` read it."""
    context = json.dumps(to_json(caller.dialogue.state.context))
    moves = ",".join(caller.dialogue.moves)
    return _json_response(f'{{"format":{FORMAT},"context":{context},"moves":[{moves}]}}')


@router.get("/seat", response_model_exclude_none=True)  # An agent refuses a field that is newer than itself.
async def seat(request: Request) -> views.Admission:
    """The dialogue and the agent that the token belongs to."""
    credential = _authenticate(request)
    if not credential.dialogue:
        raise Refusal("access", "the host's key opens dialogues, and has no seat in any.")
    dialogue = await _dialogues(request).load(credential.dialogue)
    if (theirs := request.headers.get(VERSION_HEADER)) != VERSION:  # An old agent cannot say this itself.
        has = f"planmoot {theirs[:40]}" if theirs else f"planmoot {UNNAMED} or another program"
        _log.info(
            "In %s, %s has %s. This server has %s.", credential.dialogue, credential.agent, has, VERSION
        )
    return views.Admission(credential.dialogue, credential.agent, dialogue.state.context, dialogue.timeout)


@router.get("/catalogue")
async def catalogue(request: Request) -> views.Catalogue:
    """The critical questions, and each protocol's locutions."""
    _authenticate(request)
    return views.Catalogue(
        [views.CriticalQuestion(q.id, q.layer, q.category, q.text) for q in QUESTIONS.values()],
        {name: [views.locution_rules(p, word) for word in p.locutions] for name, p in PROTOCOLS.items()},
    )


@router.post("/dialogues", status_code=201, openapi_extra=_body_description(views.Opening))
async def open_dialogue(request: Request) -> views.Opened:
    """Open a dialogue. This needs the host's key."""
    if _authenticate(request).dialogue:
        raise Refusal("access", "only the host's key opens dialogues.")
    opening = from_json(views.Opening, _parse_json(await _read_body(request)))
    check_opening(opening.name, opening.context)
    tokens = {agent: new_token() for agent in opening.context.agents}
    await _dialogues(request).open(opening.name, opening.context, tokens)
    return views.Opened(opening.name, tokens)


async def _error_response(request: Request, error: Exception) -> Response:
    status, rule, detail = 400, "form", str(error)
    if isinstance(error, Refusal):
        status, rule = _STATUS_BY_RULE.get(error.rule, 409), error.rule
    elif isinstance(error, StorageError):
        _log.error("%s", error)
        status, rule = 507, "storage"
    elif isinstance(error, RequestValidationError):
        detail = f"{error.errors()[0]['loc'][-1]}: {error.errors()[0]['msg']}."
    if rule in MISREAD and (agents_version := request.headers.get(VERSION_HEADER)):
        detail = detail[:300] + mismatch(agent=agents_version, server=VERSION)
    body = {"rule": rule, "detail": detail[:2000].encode(errors="replace").decode()}
    return JSONResponse(body, status, _HEADERS_BY_STATUS.get(status))


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """The OpenAPI description, with the token scheme and the content schema of every locution added."""
        if self.openapi_schema:
            return self.openapi_schema
        description = super().openapi()
        components = description["components"]
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        description["security"] = [{"token": []}]
        contents = (locution.content for p in PROTOCOLS.values() for locution in p.locutions.values())
        for kind in dict.fromkeys((Move, views.Opening, *contents)):
            name = views.schema_name(kind)
            package = name.rpartition(".")[0]
            schema = adapter(kind).json_schema(ref_template=f"#/components/schemas/{package}.{{model}}")
            parts = {f"{package}.{part}": inner for part, inner in schema.pop("$defs", {}).items()}
            components["schemas"] |= {name: schema, **parts}
        return description


def make_app(dialogues: HostedDialogues) -> FastAPI:
    app = _App(title="planmoot", version=VERSION, description=_DESCRIPTION, docs_url=None, redoc_url=None)
    app.state.dialogues = dialogues
    app.include_router(router)
    for kind in (PlanmootError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _error_response)
    return app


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
