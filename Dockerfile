FROM python:3.11.13-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY monitor monitor
COPY connectors connectors
# For Avro and Protobuf: --build-arg PACKAGE=".[registry]"
ARG PACKAGE=.
RUN python -m venv --without-pip /opt/demur \
    && pip --python /opt/demur/bin/python install --no-cache-dir -c requirements.lock "$PACKAGE"

FROM python:3.11.13-slim-bookworm
COPY --from=build /opt/demur /opt/demur
# A new volume mounted here takes this owner.
RUN install -d -o 10001 -g 10001 /data
USER 10001:10001
WORKDIR /data
# A container's loopback is its own: probes and Prometheus come from outside it.
ENV PATH=/opt/demur/bin:$PATH DEMUR_METRICS_HOST=0.0.0.0
EXPOSE 9464
ENTRYPOINT ["demur"]
CMD ["run"]
