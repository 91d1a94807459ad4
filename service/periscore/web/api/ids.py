"""A merchant's id in a path. Routes write it as `{merchant_id:id}`."""

from typing import Annotated

from fastapi import Path
from starlette.convertors import PathConvertor, register_url_convertor

from periscore.fields import Name


class IdConvertor(PathConvertor):
    """Any id that a body can hold, with its slashes and line breaks."""

    regex = "(?s:.+)"


register_url_convertor("id", IdConvertor())
MerchantId = Annotated[Name, Path()]
