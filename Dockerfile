# One image with all three programs. With no command it runs the all-in-one, on the volume /data.
FROM rust:1.95-trixie AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/src/target \
    CARGO_PROFILE_RELEASE_STRIP=symbols \
    cargo build --release --locked -p plenum -p plenum-gateway -p plenum-rpc-node \
    && mkdir -p /out/bin /out/data \
    && cp target/release/plenum target/release/plenum-gateway target/release/plenum-rpc-node /out/bin/

# The same Debian release as the build, for its C library and root certificates. It has no shell.
FROM gcr.io/distroless/cc-debian13:nonroot
COPY --from=build /out/bin/ /usr/local/bin/
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
ENV PLENUM_DATA_DIR=/data
EXPOSE 8080 7070
CMD ["plenum"]
