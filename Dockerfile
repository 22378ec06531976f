ARG BASE_IMAGE=python:3.13-slim

FROM ${BASE_IMAGE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
# With a C compiler present, the build compiles the per-record modules.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY requirements/build.txt requirements/runtime.txt requirements/
# The compiler type-checks against the runtime packages, so the build needs them too.
RUN python3 -m venv /opt/build \
    && /opt/build/bin/pip install --require-hashes \
        -r requirements/build.txt -r requirements/runtime.txt \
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
