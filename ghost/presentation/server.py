"""`ghost review`: the page, served to this machine alone."""

import logging
import os
import secrets
import sys
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from flask import Blueprint, Flask, Response, abort, request
from pydantic import ValidationError
from waitress import create_server

from ghost.errors import GhostError
from ghost.files.atomic import atomic
from ghost.log import log
from ghost.presentation.pictures import SIDE
from ghost.presentation.scene_pictures import ScenePictures
from ghost.presentation.session import Message, ReviewSession
from ghost.presentation.thumbnails import webp
from ghost.progress import counted
from ghost.results import layout
from ghost.results.originals import Originals
from ghost.results.store import Store

HOST = "127.0.0.1"
MOST_BYTES_POSTED = 256 << 20
HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}


def make_app(session: ReviewSession, secret: str) -> Flask:
    """Everything lies under /<secret>/, which keeps out the other users of a shared machine."""
    app, pages = Flask(__name__, static_folder=None), Blueprint("review", __name__)
    # Another name would be a web site's, pointed at this machine.
    app.config |= {"TRUSTED_HOSTS": [HOST, "localhost"], "MAX_CONTENT_LENGTH": MOST_BYTES_POSTED}
    originals, audited = Originals(session.store), session.audited
    scenes = audited.scenes and ScenePictures(audited, audited.scenes)

    @pages.before_request
    def admit() -> None:
        if request.method == "POST" and f"{request.origin}/" != request.host_url:
            abort(403)
        if (request.view_args or {}).get("row", 0) >= len(audited):
            abort(404)

    @pages.get("/")
    def page() -> Response:
        return Response(session.html(), mimetype="text/html", headers={"Cache-Control": "no-store"})

    @pages.get("/<name>/<int:row>")
    def picture(name: str, row: int) -> Response:
        if name == "small" and row < len(session.store):
            return _image(webp(session.store.pictures(np.array([row]))[0], SIDE), "webp")
        if name == "full" and row < len(session.store):
            [(_, content, suffix)] = originals.files(np.array([row]))
            return _image(content, suffix.replace("jpg", "jpeg"))
        found = scenes and scenes.named(name, row)
        return _image(*found) if found else abort(404)

    @pages.post("/exchange")
    def exchange() -> dict:
        return session.exchange(Message.model_validate(request.json))

    @pages.post("/read")
    def read() -> dict:
        modified = request.args.get("time", 0, type=int) / 1000
        return session.read(request.args["name"], request.get_data(), modified)

    @pages.get("/ranking")
    def ranking() -> dict:
        return session.ranking()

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
    with _alone_with(file, folder):
        _serve(ReviewSession(folder, file), port, open_browser)
    log.info(f"Next: ghost apply {folder} {file} --out NEW")


@contextmanager
def _alone_with(file: Path, folder: Path) -> Iterator[None]:
    Store.open(folder)  # so that no lock is left in a folder that is not an audit's
    lock = FileLock(folder / layout.LOCKS / f"review-{file.stem}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise GhostError(
            f"another review keeps its decisions in {file.name}; open its address, or pass "
            "--decisions"
        ) from None
    except OSError as error:
        raise GhostError(f"cannot write to {folder}: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()


def _listening(session: ReviewSession, port: int) -> tuple[Any, str]:
    """A server and its address. That is the last review's, so that open pages find it again."""
    note = session.store.folder / layout.LOCKS / f"review-{session.file.path.stem}.address"
    last_port, secret = 0, secrets.token_urlsafe(16)
    with suppress(OSError, ValueError):
        number, secret = note.read_text().split()
        last_port = int(number)
    app = make_app(session, secret)
    try:
        server = create_server(app, host=HOST, port=port or last_port)
    except OSError as error:
        if port or not last_port:
            raise GhostError(f"cannot serve on port {port}: {error.strerror}") from error
        log.warning(f"port {last_port} is in use, so pages of the last review cannot reconnect")
        server = create_server(app, host=HOST, port=0)
    with atomic(note) as scratch:
        scratch.touch(0o600)
        scratch.write_text(f"{server.effective_port} {secret}")
    return server, f"http://{HOST}:{server.effective_port}/{secret}/"


def _serve(session: ReviewSession, port: int, open_browser: bool) -> None:
    (server, address), file = _listening(session, port), session.file.path
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    log.info(f"Review at {address}\nEach decision is saved to {file}. Ctrl-C stops.")
    # With no screen, a text browser would take the terminal and wait for the server.
    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if open_browser and has_screen:
        webbrowser.open(address)
    server.run()
    if clashes := {image for ids in session.file.ledger.clashes.values() for image in ids}:
        log.warning(
            f"reviewers still differ on {counted(len(clashes), 'image')}, such as "
            f"{min(clashes)!r}; {session.file.history.name} has both sides"
        )
