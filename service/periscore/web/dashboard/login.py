"""Signing in and out."""

import secrets
from contextlib import suppress
from datetime import timedelta
from functools import partial
from http import HTTPStatus
from typing import Annotated

import anyio
from fastapi import APIRouter, Form, Query, Request, Response
from sqlalchemy import Connection

from periscore.access import passwords, users
from periscore.database.engine import DatabaseUnavailableError
from periscore.fields import Text
from periscore.web.api.guard import SESSION_COOKIE, check_csrf
from periscore.web.dashboard.rendering import go_to, own_address, page
from periscore.web.dependencies import (
    AppDatabase,
    AppSettings,
)

# Before there is a session, the form's token is checked against a cookie of its own.
LOGIN_COOKIE = "periscore_login"

MAX_BODY_BYTES = 4096
router = APIRouter()


def set_cookie(request: Request, response: Response, name: str, value: str) -> None:
    secure = request.url.scheme == "https"
    response.set_cookie(name, value, httponly=True, samesite="lax", secure=secure)


def form(
    request: Request, destination: str, status: int = 200, error: str = "", name: str = ""
) -> Response:
    token = request.cookies.get(LOGIN_COOKIE, "")
    token = token if token.isascii() and token.isalnum() else secrets.token_hex(32)
    response = page(request, "login", status, token=token, next=destination, error=error, name=name)
    set_cookie(request, response, LOGIN_COOKIE, token)
    return response


@router.get("/login")
async def login_page(
    request: Request, destination: Annotated[str, Query(alias="next")] = "/"
) -> Response:
    return form(request, own_address(destination))


@router.post("/login")
async def sign_in(
    request: Request,
    database: AppDatabase,
    settings: AppSettings,
    username: Annotated[Text, Form()] = "",
    password: Annotated[Text, Form()] = "",
    csrf: Annotated[Text, Form()] = "",
    destination: Annotated[str, Form(alias="next")] = "/",
) -> Response:
    check_csrf(request.cookies.get(LOGIN_COOKIE, ""), csrf)
    name, address = username.strip(), request.client.host if request.client else ""

    def admit(connection: Connection) -> tuple[bool, str | None]:
        return users.admit_attempt(connection, name, address), users.password_hash(connection, name)

    admitted, stored = await database.write(admit)
    if not admitted:
        wait = "Too many failed attempts. Try again in 15 minutes."
        return form(request, destination, HTTPStatus.TOO_MANY_REQUESTS, wait, name)
    if not await anyio.to_thread.run_sync(
        passwords.matches, password, stored, limiter=request.state.password_checks
    ):
        wrong = "That name and password do not match."
        return form(request, destination, HTTPStatus.UNAUTHORIZED, wrong, name)
    lifetime = timedelta(hours=settings.session_hours)
    start = partial(users.start_session, name=name, address=address, lifetime=lifetime)
    response = go_to(own_address(destination))
    set_cookie(request, response, SESSION_COOKIE, await database.write(start))
    return response


@router.post("/ui/logout")
async def sign_out(
    request: Request, database: AppDatabase, csrf: Annotated[Text, Form()] = ""
) -> Response:
    token = request.cookies.get(SESSION_COOKIE, "")

    def end(connection: Connection) -> None:
        if principal := users.find_session(connection, token):
            check_csrf(principal.csrf_token or "", csrf)
            users.end_session(connection, token)

    response = go_to("/login")
    if token:  # another site's form comes without the cookie, and must not clear it
        with suppress(DatabaseUnavailableError):
            await database.write(end)
        response.delete_cookie(SESSION_COOKIE)
    return response
