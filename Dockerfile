FROM python:3.14-slim-trixie AS build
WORKDIR /source
RUN python -m venv /opt/symnet
COPY requirements.txt ./
RUN /opt/symnet/bin/pip install --no-cache-dir -r requirements.txt
COPY pyproject.toml README.md ./
COPY service service
RUN /opt/symnet/bin/pip install --no-cache-dir --no-deps .
COPY deploy/entrypoint deploy/demo-if-empty /opt/symnet/bin/
RUN chmod 755 /opt/symnet/bin/entrypoint /opt/symnet/bin/demo-if-empty

FROM python:3.14-slim-trixie
COPY --from=build /opt/symnet /opt/symnet
# Whichever user owns the models must be able to write to HOME, and to the cache of downloaded
# weights. That cache is beside the models, so that it outlives the container.
ENV PATH=/opt/symnet/bin:$PATH HOME=/tmp HF_HOME=/app/models/.cache
ENV SYMNET_HOST=0.0.0.0 SYMNET_PORT=8000
WORKDIR /app
RUN install -d -o 10001 -g 10001 models
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import os, urllib.request as r; r.urlopen(f'http://127.0.0.1:{os.environ[\"SYMNET_PORT\"]}/readyz')"]
ENTRYPOINT ["entrypoint"]
CMD ["serve"]
