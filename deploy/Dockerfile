# From the top of the repository: docker build -f deploy/Dockerfile -t inferometer:0.1.0 .
FROM debian:12-slim AS build
COPY . /src
WORKDIR /src
RUN ./dev package deb

FROM debian:12-slim
COPY --from=build /src/dist/inferometer_*.deb /src/dist/inferometer-parquet_*.deb /tmp/packages/
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends /tmp/packages/*.deb \
 && apt-get clean \
 && rm -r /tmp/packages /var/lib/apt/lists/* \
 && groupadd --gid 65532 inferometer \
 && useradd --uid 65532 --gid 65532 --create-home --no-log-init inferometer \
 && install -d -o 65532 -g 65532 /reports
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
WORKDIR /reports
ENTRYPOINT ["inferometer"]
CMD ["--help"]
