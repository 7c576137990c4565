# One image for every role: the command picks it. See docs/reference/deployment.md.

FROM python:3.11.17-slim-bookworm AS base
ENV PATH=/opt/resight/venv/bin:$PATH \
    HF_HOME=/opt/resight/models


FROM base AS build
COPY --from=ghcr.io/astral-sh/uv:0.14.0 /uv /usr/local/bin/uv
# An index of PyTorch's, such as cpu or cu130. Empty takes PyPI's build, which brings CUDA.
ARG TORCH_BACKEND=cpu
# Python cannot keep its bytecode on a read-only filesystem, and would compile it at every start.
ARG UV_COMPILE_BYTECODE=1
WORKDIR /src

COPY pyproject.toml requirements.txt ./
RUN --mount=type=cache,target=/root/.cache/uv \
    uv venv --python python3 /opt/resight/venv \
    && uv pip install --python /opt/resight/venv ${TORCH_BACKEND:+"--torch-backend=$TORCH_BACKEND"} \
        --requirements pyproject.toml --constraints requirements.txt

COPY . .
# Any value also brings the network for descriptions and search by words, which takes 813 MB.
ARG WORDS=
# The hub client makes some files that only their owner may read.
RUN --mount=type=cache,target=/root/.cache/uv \
    uv pip install --python /opt/resight/venv --no-deps --build-constraints requirements.txt . \
    && resight download-models ${WORDS:+--words} \
    && chmod -R a+rX /opt/resight/models


FROM base
LABEL org.opencontainers.image.title="resight" \
      org.opencontainers.image.description="resight is under Apache-2.0. PyAV's wheel bundles x264 and x265, under the GPL."
COPY --from=build /opt/resight /opt/resight
# A new volume takes its owner from the folder that it covers.
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /cache resight \
    && install -d -o resight -g resight /cache /data

# Only /cache, /data and /tmp are written. The networks are compiled into /cache, for the processor at hand.
ENV HF_HUB_OFFLINE=1 \
    HOME=/cache \
    XDG_CACHE_HOME=/cache \
    RESIGHT_DATA=/data \
    RESIGHT_CONSOLE__PORT=8470 \
    RESIGHT_MONITORING__HOST=0.0.0.0 \
    RESIGHT_MONITORING__PORT=9464
USER 10001:10001
WORKDIR /tmp
EXPOSE 8470 9464 50051
ENTRYPOINT ["resight"]
CMD ["--help"]
