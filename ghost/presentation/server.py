"""`ghost review`: the page, served to this machine alone."""

import logging
import os
import secrets
import sys
import webbrowser
from pathlib import Path
from typing import Literal

import numpy as np
from filelock import FileLock, Timeout
from flask import Blueprint, Flask, Response, abort, request
from pydantic import BaseModel, ValidationError
from waitress import create_server

from ghost.errors import GhostError
from ghost.log import log
from ghost.presentation.pictures import SIDE
from ghost.presentation.session import ReviewSession
from ghost.presentation.thumbnails import webp
from ghost.results import layout
from ghost.results.originals import Originals

HOST = "127.0.0.1"
SCENE_SIDE = 2048
MOST_BYTES_POSTED = 256 << 20
HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}


class Posted(BaseModel):
    version: int
    changes: list[tuple[str, Literal["keep", "relabel", "drop"] | None, str]]


def make_app(session: ReviewSession, secret: str) -> Flask:
    """Everything lies under /<secret>/, which keeps out the other users of a shared machine."""
    app, pages = Flask(__name__, static_folder=None), Blueprint("review", __name__)
    # Another name would be a web site's, pointed at this machine.
    app.config |= {"TRUSTED_HOSTS": [HOST, "localhost"], "MAX_CONTENT_LENGTH": MOST_BYTES_POSTED}
    originals = Originals(session.store)

    @pages.before_request
    def admit() -> None:
        if request.method == "POST" and f"{request.origin}/" != request.host_url:
            abort(403)
        if (request.view_args or {}).get("row", 0) >= len(session.store):
            abort(404)

    @pages.get("/")
    def page() -> Response:
        return Response(session.html(), mimetype="text/html", headers={"Cache-Control": "no-store"})

    @pages.get("/small/<int:row>")
    def small(row: int) -> Response:
        return _image(webp(session.store.pictures(np.array([row]))[0], SIDE), "webp")

    @pages.get("/full/<int:row>")
    def full(row: int) -> Response:
        [(_, content, suffix)] = originals.files(np.array([row]))
        return _image(content, suffix.replace("jpg", "jpeg"))

    @pages.get("/scene/<int:row>")
    def scene(row: int) -> Response:
        found = [pixels for _, pixels in originals.scenes(np.array([row]))]
        return _image(webp(found[0], SCENE_SIDE), "webp") if found else abort(404)

    @pages.post("/decisions")
    def decisions() -> dict:
        posted = Posted.model_validate(request.json)
        return session.decide(list(posted.changes), posted.version)

    @pages.post("/rank")
    def rank() -> dict:
        session.rank_again()
        return {}

    @app.errorhandler(GhostError)
    @app.errorhandler(ValidationError)
    def refuse(error: Exception) -> Response:
        return Response(str(error), 400, mimetype="text/plain")

    @app.errorhandler(404)
    def not_found(_: Exception) -> Response:
        return Response(
            "Open the whole address that `ghost review` printed.", 404, mimetype="text/plain"
        )

    @app.after_request
    def guard(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    app.register_blueprint(pages, url_prefix=f"/{secret}")
    return app


def _image(content: bytes, kind: str) -> Response:
    headers = {"Cache-Control": "private, max-age=86400"}
    return Response(content, mimetype=f"image/{kind}", headers=headers)


def serve(folder: Path, file: Path | None, port: int, open_browser: bool) -> None:
    file = (file or folder / layout.DECISIONS_CSV).absolute()
    if file.suffix.lower() != ".csv" or file.resolve() in [
        folder.resolve() / r for r in layout.RESULTS
    ]:
        raise GhostError(f"decisions cannot be kept in {file}; name a .csv file of your own")
    session, secret = ReviewSession(folder, file), secrets.token_urlsafe(16)
    lock = FileLock(folder / layout.LOCKS / f"review-{file.stem}.lock")
    try:
        lock.acquire(blocking=False)
        server = create_server(make_app(session, secret), host=HOST, port=port)
    except Timeout:
        raise GhostError(
            f"another review keeps its decisions in {file.name}; pass --decisions"
        ) from None
    except OSError as error:
        raise GhostError(f"cannot serve {folder} on port {port}: {error.strerror}") from error
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    address = f"http://{HOST}:{server.effective_port}/{secret}/"
    log.info(f"Review at {address}\nEach decision is saved to {file}. Ctrl-C stops.")
    # With no screen, a text browser would take the terminal and wait for the server.
    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if open_browser and has_screen:
        webbrowser.open(address)
    server.run()
    log.info(f"Next: ghost apply {folder} {file} --out NEW")
