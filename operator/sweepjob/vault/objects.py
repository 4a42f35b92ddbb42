"""The objects under a URI, by way of obstore, which finds the pod's identity. Every failure is an OSError."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property

from obstore import exceptions
from obstore.store import ObjectStore, from_url

from sweepjob.files.parcel import PIECE_BYTES

PART_BYTES = 8 * 2**20
_PARALLEL_PARTS = 4
_MOST_PARTS = 10_000
_LARGEST_COPY = 5 * 2**30
"""S3's, for one request."""
_SERVERS_WORDS = re.compile(r"(?s)<\?xml.*?<Code>(.*?)</Code>.*?<Message>(.*?)</Message>.*")


class Objects:
    def __init__(self, uri: str) -> None:
        self._uri = uri

    @cached_property
    def _store(self) -> ObjectStore:
        # Plain HTTP is used only for an endpoint that is given so. The usual timeout would cut off a large object.
        return from_url(
            self._uri,
            client_options={"allow_http": True, "timeout": timedelta(days=1), "read_timeout": timedelta(minutes=2)},
            retry_config={"max_retries": 4, "retry_timeout": timedelta(minutes=1)},
        )

    def names(self, folder: str) -> list[str]:
        """Of all objects under it."""
        with self._explained():
            return [each["path"].removeprefix(f"{folder}/") for each in self._store.list(folder).collect()]

    def read(self, key: str, etag: str | None = None) -> Iterator[bytes]:
        """An object that no longer has that etag counts as not found."""
        with self._explained():
            yield from map(bytes, self._store.get(key, options={"if_match": etag} if etag else {}).stream(PIECE_BYTES))

    def write(self, key: str, content: bytes) -> str | None:
        with self._explained():
            return self._store.put(key, content, use_multipart=False)["e_tag"]

    def write_in_parts(self, key: str, pieces: Iterable[bytes], size: int) -> str | None:
        part = max(PART_BYTES, size // _MOST_PARTS + 1)
        with self._explained():
            return self._store.put(key, iter(pieces), chunk_size=part, max_concurrency=_PARALLEL_PARTS)["e_tag"]

    def copy(self, source: str, key: str, size: int) -> str | None:
        if size > _LARGEST_COPY:
            return self.write_in_parts(key, self.read(source), size)
        with self._explained():
            self._store.copy(source, key)
            return self._store.head(key)["e_tag"]

    def remove(self, keys: Collection[str]) -> None:
        with self._explained():
            try:
                self._store.delete(list(keys))
            except FileNotFoundError:  # Google and Azure mind a key that is not there, and the rest go undone.
                for key in keys:
                    with suppress(FileNotFoundError):
                        self._store.delete(key)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, exceptions.PreconditionError) as error:
            raise FileNotFoundError(self._cause(error)) from None
        except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError) as error:
            raise PermissionError(self._cause(error)) from None
        except (exceptions.BaseError, ValueError) as error:
            raise OSError(self._cause(error)) from None

    def _cause(self, error: Exception) -> str:
        """Without the request's duration, so that one trouble keeps one wording."""
        said = _SERVERS_WORDS.sub(r"\1: \2", str(error).partition("\n\nDebug source")[0])
        said = re.sub(r"(?s)^.*?Error performing (\S+ [^\s?]+)\S* in \S+?(, after .*?)? - ", r"\1: ", said)
        return f"{self._uri} failed ({' '.join(said.split())[:400].rstrip('.')})"
