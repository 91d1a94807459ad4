"""The analyst dashboard: server-rendered pages with a little script."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from periscore.web.dashboard import admin, audit, login, monitoring, queue, triage
from periscore.web.dashboard.rendering import refusal, templates

__all__ = ["mount", "refusal"]


def mount(app: FastAPI) -> None:
    for pages in (login, queue, triage, audit, monitoring, admin):
        app.include_router(pages.router, include_in_schema=False)
    for name in templates.list_templates():  # or each page's first visitor would wait for it
        templates.get_template(name)
    app.mount("/static", StaticFiles(packages=[(__name__, "static")]))
