"""Opens a table's data files with Arrow, also those that are encrypted with the keys of `DummyKms.java`."""

from base64 import b64decode
from pathlib import Path

import pyarrow.parquet as parquet
from pyarrow.parquet.encryption import CryptoFactory, KmsClient, KmsConnectionConfig


class _DummyKms(KmsClient):  # type: ignore[misc]
    def unwrap_key(self, wrapped_key: str, master_key_identifier: str) -> bytes:
        return b64decode(wrapped_key)


_KEYS = CryptoFactory(lambda _: _DummyKms())


def open_data_file(path: Path, **options: str) -> parquet.ParquetFile:
    keys = _KEYS.file_decryption_properties(KmsConnectionConfig())
    return parquet.ParquetFile(path, decryption_properties=keys, **options)
