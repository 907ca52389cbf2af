"""Storage in a folder."""

import os
from typing import IO, Any

from django.core.files.storage import FileSystemStorage


class FolderStorage(FileSystemStorage):
    def _save(self, name: str, content: Any) -> str:
        """On disk before it returns, since a commit is about to refer to it."""
        saved: str = super()._save(name, content)  # type: ignore[misc]
        for path in (self.path(saved), os.path.dirname(self.path(saved))):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        return saved

    def open_at(self, name: str, offset: int) -> IO[bytes]:
        file = self.open(name)
        file.seek(offset)
        return file
