"""Storage in an S3-compatible bucket."""

from typing import IO

from storages.backends.s3 import S3Storage


class BucketStorage(S3Storage):
    def open_at(self, name: str, offset: int) -> IO[bytes]:
        """`open` would download the whole object first."""
        body: IO[bytes] = self.bucket.Object(self._normalize_name(name)).get(Range=f"bytes={offset}-")["Body"]
        return body
