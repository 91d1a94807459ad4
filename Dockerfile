FROM python:3.14-slim AS base
ENV PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1 PATH=/opt/venv/bin:$PATH PERISCORE_DATA_DIR=/data
RUN useradd --uid 10001 --create-home periscore
# A new volume takes its owner from the folder that it is mounted on.
RUN mkdir /data /secrets && chown 10001 /data /secrets
RUN python -m venv /opt/venv
WORKDIR /app
COPY pyproject.toml constraints.txt README.md ./
COPY service service
COPY training training
RUN pip install --constraint constraints.txt .
COPY deploy/compose deploy/compose

# PyTorch's Linux wheel brings its own CUDA libraries, so this uses a GPU that the runtime passes in.
FROM base AS training
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
RUN pip install --constraint constraints.txt ".[train]"
USER 10001
CMD ["periscore", "train", "--help"]

FROM base AS serving
USER 10001
EXPOSE 8000
CMD ["periscore", "serve", "--host", "0.0.0.0"]
