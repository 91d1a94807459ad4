"""make_secrets.py FOLDER POSTGRES_ADDRESS REDIS_ADDRESS: write each secret that is not there yet.

The files are readable by every user, because each container runs as another one. Only the
containers that mount the volume can see them.
"""

import secrets
import sys
from pathlib import Path

folder, postgres, redis = Path(sys.argv[1]), sys.argv[2], sys.argv[3]


def keep(name: str, text: str | None = None) -> str:
    path = folder / name
    if not path.exists() or not path.stat().st_size:
        path.write_text(text or secrets.token_hex(24))
        path.chmod(0o644)
    return path.read_text()


keep(
    "periscore_database_url",
    f"postgresql://periscore:{keep('postgres_password')}@{postgres}/periscore",
)
keep("periscore_redis_url", f"redis://:{keep('redis_password')}@{redis}/0")
keep("redis.conf", f"requirepass {keep('redis_password')}\n")
keep(
    "login",
    f"Dashboard  admin / {keep('admin_password')}\n"
    f"API key    {keep('periscore_api_key')}\n"
    f"Grafana    admin / {keep('grafana_password')}\n",
)
