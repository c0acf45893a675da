import json

import pytest

from tests.audit.files import KEY
from tests.audit.running import run


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def saved(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return name

    return saved


@pytest.fixture
def audit(save):
    """Audits documents saved as a.json, b.json and so on, and holds every run to keeping the key to itself."""

    def audited(*documents, options=(), format="json"):
        names = [save(f"{'abcdef'[n]}.json", document) for n, document in enumerate(documents)]
        result = run(*names, *options, format=format)
        assert KEY not in result.out + result.errors
        return result

    return audited
