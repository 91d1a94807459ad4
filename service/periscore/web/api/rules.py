"""Routes for rules and the log of changes."""

from fastapi import APIRouter

router = APIRouter(tags=["Rules"])
