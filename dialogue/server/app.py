"""The HTTP interface: the operations of a tuple centre, on a record that only grows."""

import json
import logging
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from dialogue.questions.catalogue import QUESTIONS
from dialogue.referee.move import Move
from dialogue.referee.protocol import PROTOCOLS, Refusal
from dialogue.referee.record import FORMAT
from dialogue.server import views
from dialogue.server.hosted_dialogue import HostedDialogue, Pattern
from dialogue.server.hosted_dialogues import HostedDialogues, check_opening
from dialogue.server.store import StorageError
from dialogue.server.tokens import Credential, new_token
from dialogue.support.wire import adapter, from_json, to_json
from planning.errors import PlanmootError, UsageError

_log = logging.getLogger(__name__)

MAX_WAIT = 60
_STATUSES = {"token": 401, "access": 403, "identity": 403, "size": 413, "rate": 429}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}
_DESCRIPTION = """A referee for dialogue games. Ask `/v1/seat` whose your token is, read the moves as they come, and
post yours when you have the floor. A locution's content has the schema that `/v1/catalogue` names for it."""

router = APIRouter(prefix="/v1", responses={"4XX": {"model": views.Refused}, 507: {"model": views.Refused}})


def _dialogues(request: Request) -> HostedDialogues:
    dialogues: HostedDialogues = request.app.state.dialogues
    return dialogues


def _seat(request: Request) -> Credential:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return _dialogues(request).admit(token if scheme.lower() == "bearer" else "")


async def _place(request: Request, name: str) -> tuple[str, HostedDialogue]:
    """The caller and its dialogue. Another dialogue is refused in the same words whether it exists or not."""
    seat = _seat(request)
    if seat.dialogue != name:
        raise Refusal("access", "this token is for another dialogue.")
    return seat.agent, await _dialogues(request).hosted(name)


Place = Annotated[tuple[str, HostedDialogue], Depends(_place)]


async def _body(request: Request) -> bytearray:
    limit, body = _dialogues(request).limits.move_size, bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise Refusal("size", f"a request may have up to {limit} bytes.")
    return body


def _parsed(text: str | bytearray) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"This is not JSON: {getattr(error, 'msg', type(error).__name__)}.") from None


def _takes(kind: type) -> dict[str, Any]:
    """Describes a body that is read only after the token has been checked, and never past the limit."""
    schema = {"$ref": f"#/components/schemas/{views.schema_name(kind)}"}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def _json(text: str, status: int = 200) -> Response:
    return Response(text, status, media_type="application/json")


@router.post(
    "/dialogues/{name}/moves",
    status_code=201,
    response_model=views.Receipt,
    responses={200: {"model": views.Receipt, "description": "This very move is in the record already."}},
    openapi_extra=_takes(Move),
)
async def make_move(name: str, request: Request) -> Response:
    """Make a move. It is on the disk before the answer comes. If no answer comes, send it again."""
    agent, hosted = await _place(request, name)
    body = await _body(request)
    try:
        number, new = await hosted.say(agent, _parsed(body), len(body))
    except PlanmootError:
        raise
    except Exception as error:  # No rule foresaw this move, and it has changed nothing.
        _log.warning("In %s, a move of %s's could not be checked: %r", name, agent, error)
        raise Refusal("content", "the referee can make no sense of this move.") from None
    return _json(f'{{"id":{number}}}', 201 if new else 200)


@router.get("/dialogues/{name}/moves", response_model=views.Matches)
async def read_moves(
    place: Place,
    after: Annotated[int, Query(ge=0, description="Only moves later than this one.")] = 0,
    wait: Annotated[float, Query(ge=0, le=MAX_WAIT, description="Seconds to wait for a match.")] = 0,
    speaker: str | None = None,
    locution: str | None = None,
    question: str | None = None,
    reply_to: int | None = None,
    content: Annotated[str | None, Query(description="JSON that the move's content must include.")] = None,
) -> Response:
    """The moves that match a pattern: those there now, or with `wait` the first to come."""
    _, hosted = place
    pattern = Pattern(speaker, locution, question, reply_to, _parsed(content) if content else None)
    moves, last = await hosted.read(pattern, after, wait)
    return _json(f'{{"moves":[{",".join(moves)}],"last":{last},"floor":{json.dumps(hosted.state.floor)}}}')


@router.get("/dialogues/{name}/participants")
async def participants(place: Place) -> views.Participants:
    """Who may take part, who is in the dialogue now, and who may speak."""
    return views.participants(place[1].state)


@router.get("/dialogues/{name}/commitments")
async def commitments(place: Place) -> dict[str, Any]:
    """Each agent's commitment store."""
    return views.commitments(place[1].state)


@router.get("/dialogues/{name}/legal-moves")
async def legal_moves(place: Place) -> views.LegalMoves:
    """The locutions that are open to the caller now, each with its preconditions."""
    agent, hosted = place
    return views.legal_moves(hosted.protocol, hosted.state, agent)


@router.get("/dialogues/{name}/record", response_model=dict[str, Any])
async def record(place: Place) -> Response:
    """The record so far, as `planmoot report` and `planmoot export` read it."""
    _, hosted = place
    context = json.dumps(to_json(hosted.state.context))
    return _json(f'{{"format":{FORMAT},"context":{context},"moves":[{",".join(hosted.moves)}]}}')


@router.get("/seat")
async def seat(request: Request) -> views.Admission:
    """Whose the token is."""
    own = _seat(request)
    if not own.dialogue:
        raise Refusal("access", "the host's key opens dialogues, and has no seat in any.")
    hosted = await _dialogues(request).hosted(own.dialogue)
    return views.Admission(own.dialogue, own.agent, hosted.state.context, hosted.timeout)


@router.get("/catalogue")
async def catalogue(request: Request) -> views.Catalogue:
    """The critical questions, and each protocol's locutions."""
    _seat(request)
    return views.Catalogue(
        [views.CriticalQuestion(q.id, q.layer, q.category, q.text) for q in QUESTIONS.values()],
        {name: [views.rules_of(p, word) for word in p.locutions] for name, p in PROTOCOLS.items()},
    )


@router.post("/dialogues", status_code=201, openapi_extra=_takes(views.Opening))
async def open_dialogue(request: Request) -> views.Opened:
    """Open a dialogue. This needs the host's key."""
    if _seat(request).dialogue:
        raise Refusal("access", "only the host's key opens dialogues.")
    opening = from_json(views.Opening, _parsed(await _body(request)))
    check_opening(opening.name, opening.context)
    tokens = {agent: new_token() for agent in opening.context.agents}
    await _dialogues(request).open(opening.name, opening.context, tokens)
    return views.Opened(opening.name, tokens)


async def _refuse(_: Request, error: Exception) -> Response:
    status, rule, detail = 400, "form", str(error)
    if isinstance(error, Refusal):
        status, rule = _STATUSES.get(error.rule, 409), error.rule
    elif isinstance(error, StorageError):
        status, rule = 507, "storage"
    elif isinstance(error, RequestValidationError):
        detail = f"{error.errors()[0]['loc'][-1]}: {error.errors()[0]['msg']}."
    body = {"rule": rule, "detail": detail[:2000].encode(errors="replace").decode()}
    return JSONResponse(body, status, _HEADERS.get(status))


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """The description, with the token and with the content of every locution of every protocol."""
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
    app = _App(
        title="planmoot", version=version("planmoot"), description=_DESCRIPTION, docs_url=None, redoc_url=None
    )
    app.state.dialogues = dialogues
    app.include_router(router)
    for kind in (PlanmootError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _refuse)
    return app
