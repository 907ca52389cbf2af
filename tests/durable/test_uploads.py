import shutil

import pytest

from a2a_platform.sdk import Refused
from tasks.runner.uploads import Uploads


@pytest.mark.once
async def test_a_file_is_refused_before_it_fills_the_disk(monkeypatch):
    uploads = Uploads("task")
    handle = uploads.open()
    nearly_full = shutil.disk_usage("/")._replace(total=100 * 2**30, free=2**30 + 10)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    await uploads.write(handle, b"x" * 11)
    with pytest.raises(Refused, match="no room"):
        await uploads.write(handle, b"x")
    uploads.close()
