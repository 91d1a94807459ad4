"""The route that takes transactions."""

from fastapi import APIRouter

router = APIRouter(tags=["Transactions"])
