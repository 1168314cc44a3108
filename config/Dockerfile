# An image of the demo, or with --build-arg BINARY=NAME of the game in the build context. See docs/deployment.md.
# This file is untried: it has not been built by a Docker engine.
#
#     docker build -f config/Dockerfile -t mapbound .

FROM rust:1.100-bookworm AS build
ARG BINARY=mapbound
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --release --locked --bin "$BINARY" && cp "target/release/$BINARY" /shard

FROM debian:bookworm-slim
RUN useradd --uid 10001 --user-group --home-dir /var/lib/mapbound --shell /usr/sbin/nologin mapbound \
    && install -d -o mapbound -g mapbound -m 0700 /var/lib/mapbound
COPY --from=build /shard /usr/local/bin/mapbound
# No config is built in, so that nothing listens beyond loopback until you mount one that says how.
ENV MAPBOUND_CONFIG=/etc/mapbound/shard.toml MAPBOUND_STORE=sqlite:/var/lib/mapbound/mapbound.db
USER 10001:10001
WORKDIR /var/lib/mapbound
VOLUME /var/lib/mapbound
ENTRYPOINT ["mapbound"]
CMD ["serve"]
