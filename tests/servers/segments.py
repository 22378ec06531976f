"""A partition's record batches, which a consumer does not show, from the broker's own files."""

CODECS = ["none", "gzip", "snappy", "lz4", "zstd"]


def stored_codecs(node, topic):
    """The codec of each batch in the topic's first partition."""
    codecs = []
    for segment in sorted((node.directory / "data" / f"{topic}-0").glob("*.log")):
        data, start = segment.read_bytes(), 0
        while start < len(data):
            codecs.append(CODECS[data[start + 22] & 7])
            start += 12 + int.from_bytes(data[start + 8 : start + 12])
    return codecs
