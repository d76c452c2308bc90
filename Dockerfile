# An image of one static binary, which embeds its own CA roots. `make images` compiles the binary
# and passes its directory as the build context.
FROM scratch
ARG PROGRAM
ARG VERSION
LABEL org.opencontainers.image.title="llm-resilience ${PROGRAM}" \
      org.opencontainers.image.version="${VERSION}" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY ${PROGRAM} /llm-resilience
# Numeric, so that the kubelet can check runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/llm-resilience"]
