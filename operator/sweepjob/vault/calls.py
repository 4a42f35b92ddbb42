"""The vault's calls to the operator."""

from http import HTTPStatus
from pathlib import Path
from typing import Any

import aiohttp

from sweepjob.files.protocol import HOLDINGS_PATH, PERMIT_PATH, Ask, Chores, Holdings, Permit
from sweepjob.sidecar.config import TOKEN_FILE

_TIMEOUT = aiohttp.ClientTimeout(total=10)
_QUICK_TRIES = 6


class UnansweredError(Exception):
    pass


class Operator:
    def __init__(self, session: aiohttp.ClientSession, url: str, credentials: Path, sweep: str) -> None:
        self._sweep = sweep
        self._session, self._url, self._token = session, url.rstrip("/"), credentials / TOKEN_FILE

    async def repeat(self, ask: Ask, authorization: str) -> Permit:
        return await self._post(PERMIT_PATH, ask._asdict(), authorization, Permit)

    async def tell(self, holdings: Holdings) -> Chores:
        # The kubelet replaces the token before it expires.
        authorization = f"Bearer {self._token.read_text().strip()}"
        return await self._post(HOLDINGS_PATH, holdings._replace(sweep=self._sweep)._asdict(), authorization, Chores)

    async def _post[Reply: (Permit, Chores)](
        self, path: str, body: Any, authorization: str, kind: type[Reply]
    ) -> Reply:
        headers = {"Authorization": authorization}
        try:
            for _ in range(_QUICK_TRIES):
                async with self._session.post(self._url + path, json=body, headers=headers, timeout=_TIMEOUT) as reply:
                    if reply.status == HTTPStatus.OK:
                        return kind(
                            **{key: value for key, value in (await reply.json()).items() if key in kind._fields}
                        )
                    cause = f"HTTP {reply.status} {(await reply.text())[:200]!r}"
                # A standby replica closes the connection, and the next one may reach the leader.
                if reply.status != HTTPStatus.SERVICE_UNAVAILABLE:
                    break
        except (aiohttp.ClientError, TimeoutError, TypeError, ValueError) as error:
            cause = str(error) or type(error).__name__
        raise UnansweredError(f"the operator did not answer the vault ({cause})")
