# From the repository's root: docker build -f deploy/Dockerfile -t stream-nb .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml README.md constraints.txt ./
COPY stream_nb stream_nb
RUN python -m venv /opt/stream-nb && /opt/stream-nb/bin/pip install --no-cache-dir -c constraints.txt '.[fast]'

FROM python:3.11-slim
COPY --from=build /opt/stream-nb /opt/stream-nb
RUN install -d -o 10001 -g 10001 -m 700 /cache /data
ENV PATH=/opt/stream-nb/bin:$PATH \
    NUMBA_CACHE_DIR=/cache \
    STREAM_NB_DATA=/data \
    STREAM_NB_HOST=0.0.0.0 \
    STREAM_NB_PORT=8000
USER 10001:10001
# It writes only here and in /tmp, so the root file system can be read-only.
VOLUME ["/cache", "/data"]
EXPOSE 8000
HEALTHCHECK --start-period=5m CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["stream-nb"]
CMD ["serve"]
