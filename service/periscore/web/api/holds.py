"""Routes that hold and release payouts."""

from fastapi import APIRouter

router = APIRouter(tags=["Merchants"])
