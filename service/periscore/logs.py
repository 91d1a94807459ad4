"""One JSON object a line on standard error.

Exceptions are logged by type and place only: their messages can quote feature values or URLs.
"""

import logging
import traceback

import orjson

from periscore.clock import from_seconds

STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "color_message"}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": from_seconds(record.created),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage().partition("\n")[0],
            **{name: value for name, value in vars(record).items() if name not in STANDARD_FIELDS},
        }
        if record.exc_info and (error := record.exc_info[1]):
            entry["error"] = type(error).__name__
            frames = traceback.extract_tb(error.__traceback__)[-8:]
            entry["at"] = [f"{frame.filename}:{frame.lineno}" for frame in frames]
        return orjson.dumps(entry, default=str).decode()


def configure_logs(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in ("periscore", "uvicorn"):
        logging.getLogger(name).setLevel(level.upper())
