import pytest


@pytest.fixture
def saved(tmp_path):
    """Writes a scene file byte for byte, and gives its path."""

    def save(text, encoding="utf-8"):
        (tmp_path / "my scene.toml").write_bytes(text.encode(encoding))
        return tmp_path / "my scene.toml"

    return save
