ARG BASE_IMAGE=python:3.15-slim

FROM ${BASE_IMAGE} AS build
# The per-record modules must compile: falling back to plain Python would be a slower image.
ENV CDC_SIEVE_COMPILE=1 PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY requirements/build.txt requirements/runtime.txt requirements/
RUN python3 -m venv /opt/build \
    && /opt/build/bin/pip install --require-hashes -r requirements/build.txt \
    && python3 -m venv --without-pip /opt/cdc-sieve \
    && /opt/build/bin/pip --python /opt/cdc-sieve/bin/python install --require-hashes \
        -r requirements/runtime.txt
COPY . .
RUN /opt/build/bin/pip wheel --no-deps --no-build-isolation --wheel-dir dist . \
    && /opt/build/bin/pip --python /opt/cdc-sieve/bin/python install --no-deps dist/*.whl

FROM ${BASE_IMAGE}
COPY --from=build /opt/cdc-sieve /opt/cdc-sieve
ENV PATH=/opt/cdc-sieve/bin:$PATH SIEVE_HTTP_HOST=0.0.0.0
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin sieve
USER 10001:10001
EXPOSE 6066
HEALTHCHECK --interval=15s --timeout=10s --start-period=30s \
    CMD ["python3", "-m", "cdc_sieve.worker.probe"]
ENTRYPOINT ["cdc-sieve"]
CMD ["run"]
