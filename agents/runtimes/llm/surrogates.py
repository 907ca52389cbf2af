"""JSON can spell half of a surrogate pair, which UTF-8 cannot carry, and some servers end a chunk with one."""

import codecs


class Mender:
    """Joins the pairs in a text that comes in pieces. A half with no partner becomes U+FFFD."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-16-le")("replace")

    def feed(self, piece: str, *, final: bool = False) -> str:
        return self._decoder.decode(piece.encode("utf-16-le", "surrogatepass"), final)


def mended(text: str) -> str:
    return Mender().feed(text, final=True)
