"""The analyst dashboard: server-rendered pages with a little script."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from periscore.web.api.bodies import MAX_BODY_BYTES
from periscore.web.dashboard import (
    admin,
    audit,
    changes,
    downloads,
    holds,
    login,
    merchant_actions,
    merchants,
    monitoring,
    queue,
    rules,
    transactions,
    triage,
    verdicts,
)
from periscore.web.dashboard.rendering import refusal, templates

__all__ = ["mount", "refusal"]

PAGES = (
    *(queue, downloads, triage, verdicts, audit),
    *(merchants, merchant_actions, transactions, holds),
    *(rules, changes, monitoring, admin),
)


def mount(app: FastAPI) -> None:
    app.include_router(login.router, include_in_schema=False, max_body_size=login.MAX_BODY_BYTES)
    for pages in PAGES:
        app.include_router(pages.router, include_in_schema=False, max_body_size=MAX_BODY_BYTES)
    for name in templates.list_templates():  # or each page's first visitor would wait for it
        templates.get_template(name)
    app.mount("/static", StaticFiles(packages=[(__name__, "static")]))
