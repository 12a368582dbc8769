"""A second verifier, which follows docs/journal-format.md and shares no code with tenure."""

import json
from hashlib import sha256

from cryptography.hazmat.primitives.serialization import load_pem_public_key


def count_entries(export, public_pem):
    header, *entries, signature = export.splitlines()
    assert (json.loads(header)["format"], json.loads(header)["version"]) == ("tenure-journal", 1)
    head = sha256(header).hexdigest()
    for seq, line in enumerate(entries, start=1):
        entry = json.loads(line)
        assert (entry["seq"], entry["prev"]) == (seq, head)
        assert (entry["type"] == "JOURNAL_SEALED") == (seq == len(entries))
        head = sha256(line[:-75]).hexdigest()
        assert line[-75:].decode() == f',"hash":"{head}"}}'
    key = load_pem_public_key(public_pem)
    assert entry["data"]["keyId"] == sha256(key.public_bytes_raw()).hexdigest()[:16]
    key.verify(bytes.fromhex(json.loads(signature)["signature"]), f"tenure-journal-seal-v1:{head}".encode())
    return len(entries)
