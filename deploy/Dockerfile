# From the repository's root: docker build -f deploy/Dockerfile -t a2a-platform .

FROM python:3.11-slim-bookworm AS build
COPY . /source
RUN python -m venv /opt/a2a-platform/venv \
    && /opt/a2a-platform/venv/bin/pip install --no-cache-dir --constraint /source/requirements.txt "/source[llm,otel,s3]"

FROM python:3.11-slim-bookworm
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 a2a \
    && install -d -o a2a -m 700 /var/lib/a2a-platform
COPY --from=build /opt/a2a-platform /opt/a2a-platform

ENV PATH=/opt/a2a-platform/venv/bin:$PATH A2A_DATA_DIR=/var/lib/a2a-platform A2A_LOG_FORMAT=json
USER a2a
# Modules for A2A_AGENT_MODULES can be copied or mounted here.
WORKDIR /opt/a2a-platform
VOLUME /var/lib/a2a-platform
EXPOSE 8000
ENTRYPOINT ["tini", "--", "a2a-platform"]
CMD ["up", "--host", "0.0.0.0"]
