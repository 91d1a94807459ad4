"""Routes for merchants."""

from fastapi import APIRouter

router = APIRouter(tags=["Merchants"])
